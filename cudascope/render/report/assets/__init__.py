"""The styles and scripts that pages embed."""

from importlib.resources import files


def stylesheet(*names: str) -> str:
    return "\n".join(_read(f"{name}.css") for name in names)


def script(*names: str) -> str:
    return "\n".join(_read(f"{name}.js") for name in names)


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
