"""Runs one fuzz target under atheris: `python fuzz.py TARGET [libFuzzer's arguments]`."""

import sys

import atheris

with atheris.instrument_imports(include=["cudascope"]):
    from targets import TARGETS

if __name__ == "__main__":
    sys.setrecursionlimit(20_000)
    target = TARGETS[sys.argv.pop(1)]
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
