"""Help with misspelt names."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the nearest choice, else all of them if they are few, else `otherwise`."""
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean `{by_lower[nearest[0]]}`?"
    if otherwise and not 0 < len(by_lower) <= _MOST_LISTED:
        return otherwise
    return f"Choose from {', '.join(by_lower.values())}."
