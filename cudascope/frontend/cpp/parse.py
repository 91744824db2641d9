"""Parses one piece of a definition, within a budget of work."""

import re
from functools import cache

from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from cudascope.frontend.cpp.brackets import is_too_deep
from cudascope.frontend.cpp.lexer import mask
from cudascope.frontend.cpp.repair import Repaired, repair
from cudascope.frontend.cpp.retry import retry
from cudascope.frontend.cpp.statements import Statements
from cudascope.frontend.text_cache import Memo
from cudascope.model import ir, limits

_CUDA_WORD = re.compile(r"__(?:global|device|host|shared|constant)__")
#: No text this short takes long, so it is spared the cost of counting.
_SHORT = 4096
#: Text this short, such as a template list or a result type, often comes again.
_COMMON = 400
#: The parser reports once in this many steps.
_STEPS_PER_REPORT = 100


@cache
def _language(cuda: bool) -> Language:
    if cuda:
        import tree_sitter_cuda

        return Language(tree_sitter_cuda.language())
    import tree_sitter_cpp

    return Language(tree_sitter_cpp.language())


def _parse(code: str) -> Syntax | None:
    """None if it is over budget. Errors can cost the parser minutes, and ambiguity gigabytes."""
    parser = Parser(_language("<<<" in code or bool(_CUDA_WORD.search(code))))
    data = code.encode()
    if len(data) < _SHORT:
        return parser.parse(data).root_node
    steps = recovery_steps = 0

    def is_over(offset: int, has_error: bool) -> bool:
        nonlocal steps, recovery_steps
        steps += _STEPS_PER_REPORT
        recovery_steps += _STEPS_PER_REPORT * has_error
        return steps > limits.PARSER_STEPS or recovery_steps > limits.RECOVERY_STEPS

    try:
        # Progress is reported only where the text comes from a function.
        tree = parser.parse(lambda at, _: data[at : at + _SHORT], progress_callback=is_over)
    except ValueError:
        return None
    return tree.root_node


def _errors(root: Syntax) -> list[Syntax]:
    found, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.is_error:
            found.append(node)
        elif node.has_error:
            stack += node.children
    return found


def _damage(root: Syntax) -> int:
    return sum(node.end_byte - node.start_byte for node in _errors(root))


def _read(source: str, macro: bool = False) -> tuple[Repaired, Syntax | None]:
    is_readable = not is_too_deep(source) or not is_too_deep(mask(source).text)
    repaired = repair(source if is_readable else "", is_macro=macro)
    root = _parse(repaired.text) if is_readable else None
    if root and (damage := _damage(root)) and (again := retry(repaired.text)) != repaired.text:
        other = _parse(again)
        root = other if other and _damage(other) < damage else root
    return repaired, root


#: A tree takes about a hundred bytes for each character.
_READ = Memo(_read, 200_000)


class Parse:
    """`text`, which starts at the unit's offset `at`, parsed between `prefix` and `suffix`."""

    def __init__(self, prefix: str, text: str, suffix: str, at: int, macro: bool = False) -> None:
        source = prefix + text + suffix
        self._span = at, at + len(text)
        is_common = len(source) <= _COMMON and not macro
        repaired, self._root = _READ[source] if is_common else _read(source, macro)
        self.lowering = Statements(source, repaired, at - len(prefix))

    @property
    def is_clean(self) -> bool:
        return self._root is not None and not self._root.has_error

    def find(self, *path: str) -> Syntax | None:
        """Follows fields from the only top-level node."""
        node = self._root.children[0] if self._root and self._root.child_count == 1 else None
        for field in path:
            node = node.child_by_field_name(field) if node else None
        return node

    def body(self) -> ir.Block:
        if self._root is None:
            return ir.Block(*self._span, ())
        lowered = self.lowering.lower(self.find("body") or self._root)
        return lowered if isinstance(lowered, ir.Block) else ir.Block(*self._span, (lowered,))

    def errors(self) -> list[tuple[int, int]]:
        if self._root is None:
            return [self._span]
        low, high = self._span
        spans = map(self.lowering.span, (*self.lowering.deferred, *_errors(self._root)))
        return sorted((min(max(at, low), high), min(end, high)) for at, end in spans)
