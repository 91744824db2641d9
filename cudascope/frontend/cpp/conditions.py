"""Evaluates the expression of an `#if` with three values: true, false and unknown (None)."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from cudascope.frontend.cpp.literals import number_value
from cudascope.model import limits
from cudascope.model.arithmetic import Value, binary, unary

_TOKEN = re.compile(r"\w++|&&|\|\||<<|>>|[<>=!]=|\S")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_NOT_MACROS = {"defined": None, "true": 1, "false": 0}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class AtLeast(NamedTuple):
    """A value of which only a lower bound is known. That can settle a comparison."""

    bound: int


class _MalformedError(Exception):
    pass


@lru_cache(maxsize=8192)
def _tokens(test: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(test))


def macro_names(test: str) -> list[str]:
    return [t for t in dict.fromkeys(_tokens(test)) if t.isidentifier() and t not in _NOT_MACROS]


def evaluate(
    test: str, defined: Callable[[str], bool | None], value: Callable[[str], Value | AtLeast]
) -> Value:
    parser = _Parser(_tokens(test), defined, value)
    try:
        result = parser.choice(0)
    except _MalformedError:
        return None
    return None if parser.rest else result


def _exact(value: Value | AtLeast) -> Value:
    return None if isinstance(value, AtLeast) else value


def _apply(op: str, left: Value | AtLeast, right: Value | AtLeast) -> Value:
    if op in _MIRRORED and isinstance(right, AtLeast):
        op, left, right = _MIRRORED[op], right, left
    if op in _MIRRORED and isinstance(left, AtLeast) and isinstance(right, int):
        is_settled = right < left.bound or (right == left.bound and op in ("<", ">="))
        return binary(op, left.bound, right) if is_settled else None
    return binary(op, _exact(left), _exact(right))


class _Parser:
    def __init__(
        self,
        tokens: tuple[str, ...],
        defined: Callable[[str], bool | None],
        value: Callable[[str], Value | AtLeast],
    ) -> None:
        self.rest = list(reversed(tokens))
        self._defined = defined
        self._value = value

    def _take(self) -> str:
        if not self.rest:
            raise _MalformedError
        return self.rest.pop()

    def _accept(self, token: str) -> bool:
        return self.rest[-1:] == [token] and bool(self.rest.pop())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise _MalformedError

    def choice(self, depth: int) -> Value:
        test = _exact(self._binary(1, depth))
        if not self._accept("?"):
            return test
        then = self.choice(depth + 1)
        self._expect(":")
        otherwise = self.choice(depth + 1)
        if test is None:
            return then if then == otherwise else None
        return then if test else otherwise

    def _binary(self, level: int, depth: int) -> Value | AtLeast:
        left = self._operand(depth)
        while self.rest and _PRECEDENCE.get(self.rest[-1], 0) >= level:
            op = self.rest.pop()
            left = _apply(op, left, self._binary(_PRECEDENCE[op] + 1, depth + 1))
        return left

    def _operand(self, depth: int) -> Value | AtLeast:
        token = self._take()
        if depth > limits.NESTING:
            raise _MalformedError
        if token in ("!", "~", "-", "+"):
            return unary(token, _exact(self._operand(depth + 1)))
        if token == "(":
            inner = self.choice(depth + 1)
            self._expect(")")
            return inner
        if token == "defined":
            is_wrapped = self._accept("(")
            state = self._defined(self._take())
            if is_wrapped:
                self._expect(")")
            return None if state is None else int(state)
        if not token.isidentifier():
            return number_value(token)
        if self._accept("("):
            # A function-like macro, or `__has_include`.
            open_count = 1
            while open_count:
                open_count += {"(": 1, ")": -1}.get(self._take(), 0)
            return None
        return _NOT_MACROS[token] if token in _NOT_MACROS else self._value(token)
