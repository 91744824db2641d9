"""Loads the data files in grammars/."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]


def grammars_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    installed = _PACKAGE / "grammars"
    return installed if installed.is_dir() else _PACKAGE.parent / "grammars"


@cache
def grammar(name: str) -> dict[str, Any]:
    return tomllib.loads((grammars_folder() / f"{name}.toml").read_text(encoding="utf-8"))
