FUZZ_TARGETS ?= lexer repairer expander evaluator lowering
FUZZ_SECONDS ?= 60
FUZZ_DIR ?= build/fuzz

.PHONY: fuzz

# atheris isn't among the dev tools, as it has no wheels for some platforms.
fuzz: $(INSTALLED) ## Fuzz the front end with atheris, for FUZZ_SECONDS a target
	$(BIN)/python -c 'import atheris' 2>/dev/null || $(PIP_INSTALL) atheris
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p $(FUZZ_DIR)/$$target; \
		$(BIN)/python tests/fuzzing/fuzz.py $$target $(FUZZ_DIR)/$$target fixtures/cases \
			-dict=tests/fuzzing/words.dict -max_len=512 -timeout=20 -rss_limit_mb=1024 \
			-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_DIR)/$$target- ; \
	done
