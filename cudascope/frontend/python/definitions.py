"""Makes the definitions of a Python file, which come with their IR."""

from collections.abc import Iterable

import msgspec

from cudascope.model import ir
from cudascope.model.index import Definition, Kind


def named_type(name: str, at: int, pointers: int = 0, words: tuple[str, ...] = ()) -> ir.Type:
    return ir.Type(at, at, ir.Name(at, at, name), pointers, words)


def define(
    kind: Kind,
    name: str,
    at: int,
    code: ir.Code,
    *,
    header: str = "",
    scope: str = "",
    lines: int = 1,
) -> Definition:
    nodes = list(ir.walk(*code.roots()))
    mentions = " ".join(dict.fromkeys([*header.split(), name, *_mentions(nodes)]))
    start, end = min(at, code.body.at), max(at + 1, code.body.end)
    # Rules look for an instruction in the text before they read the IR.
    text = " ".join(f'asm("{node.template}");' for node in nodes if isinstance(node, ir.Asm))
    encoded = msgspec.msgpack.encode(code)
    return Definition(kind, name, scope, at, start, end, header, "", mentions, text, encoded, lines)


def constant(name: str, at: int, value: ir.Node) -> Definition:
    decl = ir.Decl(at, at + len(name), name, named_type("auto", at, 0, ("constexpr",)), (), value)
    code = ir.Code(ir.Block(at, max(value.end, decl.end), (decl,)))
    return define(Kind.CONSTANT, name, at, code, header="constexpr")


def variable(name: str, at: int, scope: str = "") -> Definition:
    decl = ir.Decl(at, at + len(name), name, named_type("auto", at, 1))
    return define(Kind.VARIABLE, name, at, ir.Code(ir.Block(at, decl.end, (decl,))), scope=scope)


def _mentions(nodes: list[ir.Node]) -> Iterable[str]:
    """As the C++ index spells them."""
    called = {node.callee for node in nodes if isinstance(node, ir.Call | ir.Launch)}
    for node in nodes:
        tail = "(" if node in called else ""
        match node:
            case ir.Name():
                yield node.qualified.replace(" ", "_") + tail
            case ir.Member():
                yield f".{node.field}{tail}"
            case ir.Number():
                yield node.text
            case ir.Decl() if node.name.isidentifier():
                yield node.name
            case ir.Type():
                yield from node.words
            case ir.Launch():
                yield "<<<"
            case ir.Asm():
                yield "asm("
