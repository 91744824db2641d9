# From a fresh clone, every target needs only Python 3.11 or later. `make` lists them.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A target depends on one of these to have cudascope installed, without or with the dev tools.
INSTALLED := $(VENV)/.installed
DEV_INSTALLED := $(VENV)/.dev-installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: help install demo test lint format docs clean

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Install cudascope into .venv

demo: $(INSTALLED) ## Install cudascope and scan the demo project
	$(BIN)/cudascope scan fixtures/demo

test: $(DEV_INSTALLED) ## Run the tests; PYTEST_ARGS go to pytest
	$(BIN)/python -m pytest -ra -n auto --maxprocesses 4 --dist worksteal $(PYTEST_ARGS)

lint: $(DEV_INSTALLED) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(DEV_INSTALLED) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(INSTALLED) ## Regenerate docs/rules.md
	$(BIN)/cudascope rules --format markdown -o docs/rules.md

clean: ## Remove .venv, downloaded tools and caches
	rm -rf .venv .tools build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"cudascope needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12 demo")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable .
	@touch $@

$(DEV_INSTALLED): pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable '.[dev]'
	@touch $@ $(INSTALLED)

-include $(sort $(wildcard mk/*.mk))
