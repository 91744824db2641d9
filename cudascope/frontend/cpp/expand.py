"""Expands the macros that write definitions, and remembers where each token came from."""

import re
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from cudascope.frontend.cpp.literals import STRING_BODY
from cudascope.model import limits
from cudascope.model.index import Definition

Origin = TypeVar("Origin")

_TOKEN = re.compile(rf'"{STRING_BODY}"|\w++|##|\S', re.DOTALL)


class ExpansionError(Exception):
    """The expansion is over its budget."""


class Token(NamedTuple, Generic[Origin]):
    """`at` is its offset in `origin`, and `space` the white space before it."""

    text: str
    space: str
    origin: Origin
    at: int
    #: Whether it stands in the text being expanded, rather than in a macro's definition.
    written: bool = True


def tokenize(text: str, origin: Origin, base: int, written: bool = True) -> list[Token[Origin]]:
    tokens, done = [], 0
    for match in _TOKEN.finditer(text):
        gap = text[done : match.start()]
        space = "\n" if "\n" in gap or "\r" in gap else " " if gap or not done else ""
        tokens.append(Token(match[0], space, origin, base + match.start(), written))
        done = match.end()
    return tokens


class Expander(Generic[Origin]):
    """`find` gives the macro to expand for a name, and its file, or None to leave the name."""

    def __init__(self, find: Callable[[str], tuple[Definition, Origin] | None]) -> None:
        self._find = find
        self._budget = limits.EXPANSION_CHARS
        self._bodies: dict[Definition, list[Token[Origin]]] = {}

    def expand(
        self, tokens: list[Token[Origin]], active: frozenset[str] = frozenset(), depth: int = 0
    ) -> list[Token[Origin]]:
        if depth > limits.EXPANSION_DEPTH:
            raise ExpansionError
        result: list[Token[Origin]] = []
        stack = tokens[::-1]
        while stack:
            token = stack.pop()
            self._spend(len(token.text))
            found = None if token.text in active else self._find(token.text)
            args = self._arguments(stack) if found and found[0].header else []
            if found is None or args is None:
                result.append(token)
                continue
            replaced = list(self._substitute(*found, args, active, depth))
            expanded = self.expand(replaced, active | {token.text}, depth + 1)
            # The last name may take its arguments from the text that follows.
            if expanded and stack and stack[-1].text == "(" and expanded[-1].text != token.text:
                stack.append(expanded.pop())
            result += expanded
        return result

    def _spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise ExpansionError

    def _arguments(self, stack: list[Token[Origin]]) -> list[list[Token[Origin]]] | None:
        """Takes a parenthesised list off the stack. Each later argument keeps its comma."""
        if not stack or stack[-1].text != "(":
            return None
        args: list[list[Token[Origin]]] = [[]]
        depth = 0
        for position in range(len(stack) - 2, -1, -1):
            token = stack[position]
            self._spend(1)
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if depth < 0:
                del stack[position:]
                return args
            if token.text == "," and not depth:
                args.append([])
            args[-1].append(token)
        return None

    def _substitute(
        self, macro: Definition, origin: Origin, args: list[list[Token[Origin]]],
        active: frozenset[str], depth: int,
    ) -> Iterator[Token[Origin]]:  # fmt: skip
        values = {}
        for position, name in enumerate(filter(None, macro.header.strip("()").split(","))):
            taken = args[position:] if name.endswith("...") else args[position : position + 1]
            joined = [token for arg in taken for token in arg]
            values[name.removesuffix("...") or "__VA_ARGS__"] = joined[1:] if position else joined
        if macro not in self._bodies:
            self._bodies[macro] = tokenize(macro.text, origin, macro.start, written=False)
        body = self._bodies[macro]
        texts = ["", *(token.text for token in body), ""]
        pending: list[Token[Origin]] = []
        for token, before, after in zip(body, texts, texts[2:], strict=False):
            if token.text == "##" or (token.text == "#" and after in values):
                continue
            value = values.get(token.text, [token])
            if token.text in values and before == "#":
                value = [token._replace(text='""')]
            elif token.text in values and "##" not in (before, after):
                value = self.expand(value, active, depth + 1)
            self._spend(sum(len(part.text) for part in value))
            if before == "##" and pending and value and pending[-1].text != ",":
                # A pasted name is placed at the part that the macro's user wrote.
                left = pending.pop()
                place = left if left.written or not value[0].written else value[0]
                pending.append(place._replace(text=left.text + value[0].text, space=left.space))
                pending += value[1:]
                continue
            yield from pending
            pending = [value[0]._replace(space=token.space or " "), *value[1:]] if value else []
            if token.text not in values:
                pending = [token]
        yield from pending
