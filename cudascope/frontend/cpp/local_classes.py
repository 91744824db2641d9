"""Lowers the classes and enumerations inside a function. Others are outlined by the index."""

from typing import Protocol

from tree_sitter import Node as Syntax

from cudascope.model import ir

SPECIFIERS = frozenset({"struct_specifier", "class_specifier", "union_specifier"})
_NOT_BASES = ("access_specifier", "attribute_declaration")


class Lowering(Protocol):
    def lower(self, node: Syntax | None) -> ir.Node: ...
    def each(self, node: Syntax | None) -> tuple[ir.Node, ...]: ...
    def name(self, node: Syntax | None) -> ir.Name: ...
    def span(self, node: Syntax) -> tuple[int, int]: ...
    def spelling(self, node: Syntax | None) -> str: ...
    def parameters(self, node: Syntax | None) -> tuple[ir.Decl, ...]: ...
    def type_of(self, node: Syntax, pointers: int = 0) -> ir.Type: ...


def definition(lowering: Lowering, node: Syntax | None) -> ir.Class | None:
    """The class that a type defines, if it has a body."""
    body = node.child_by_field_name("body") if node and node.type in SPECIFIERS else None
    if node is None or body is None:
        return None
    members: list[ir.Node] = []
    methods: list[ir.Decl] = []
    for child in body.named_children:
        if child.type == "function_definition":
            methods += filter(None, [_method(lowering, child)])
        elif child.type != "access_specifier":
            lowered = lowering.lower(child)
            members += lowered.items if isinstance(lowered, ir.Block) else (lowered,)
    keyword = "union" if node.type == "union_specifier" else "struct"
    clauses = (each for each in node.named_children if each.type == "base_class_clause")
    bases = [
        lowering.name(b) for c in clauses for b in c.named_children if b.type not in _NOT_BASES
    ]
    name = lowering.spelling(node.child_by_field_name("name")) or keyword
    return ir.Class(
        *lowering.span(node), name, keyword, tuple(members), tuple(methods), tuple(bases)
    )


def _method(lowering: Lowering, node: Syntax) -> ir.Decl | None:
    declarator, pointers, is_reference = node.child_by_field_name("declarator"), 0, False
    while declarator and declarator.type in ("pointer_declarator", "reference_declarator"):
        pointers += declarator.type == "pointer_declarator"
        is_reference |= declarator.type == "reference_declarator"
        declarator = declarator.named_children[-1]
    name = declarator.child_by_field_name("declarator") if declarator else None
    body = lowering.lower(node.child_by_field_name("body"))
    if declarator is None or name is None or not isinstance(body, ir.Block):
        return None
    result = lowering.type_of(node, pointers) if node.child_by_field_name("type") else None
    if result and is_reference:
        result = ir.Type(result.at, result.end, result.name, pointers, (*result.words, "&"))
    lists = (each for each in node.named_children if each.type == "field_initializer_list")
    first = [_initialiser(lowering, item) for each in lists for item in each.named_children]
    closure = ir.Lambda(
        *lowering.span(node),
        lowering.parameters(declarator.child_by_field_name("parameters")),
        ir.Block(first[0].at if first else body.at, body.end, (*first, *body.items)),
        result=result,
        initialisers=len(first),
    )
    at, end = lowering.span(name)
    made = ir.Type(at, at, ir.Name(at, at, "auto"))
    return ir.Decl(at, end, "".join(lowering.spelling(name).split()), made, (), closure)


def _initialiser(lowering: Lowering, node: Syntax) -> ir.Node:
    parts = node.named_children
    if len(parts) != 2:
        return lowering.lower(node)
    name, given = lowering.name(parts[0]), lowering.each(parts[1])
    if len(given) == 1:
        return ir.Assign(*lowering.span(node), "=", name, given[0])
    return ir.Call(*lowering.span(node), name, given)


def counted(enumerators: ir.Block) -> ir.Block:
    """Gives each enumerator with no value one more than the one before."""
    items = list(enumerators.items)
    for position, item in enumerate(items):
        if isinstance(item, ir.Decl) and item.value is None:
            at, before = item.end, items[position - 1] if position else None
            value: ir.Node = ir.Number(at, at, "0", 0)
            if isinstance(before, ir.Decl):
                one = ir.Number(at, at, "1", 1)
                value = ir.Binary(at, at, "+", ir.Name(at, at, before.name), one)
            items[position] = ir.Decl(item.at, item.end, item.name, item.type, (), value)
    return ir.Block(enumerators.at, enumerators.end, tuple(items))
