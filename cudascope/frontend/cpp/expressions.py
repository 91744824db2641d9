"""Lowers tree-sitter's expressions and types to the IR."""

import re
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar

from tree_sitter import Node as Syntax

from cudascope.frontend.cpp import assembly
from cudascope.frontend.cpp.literals import number_value, string_value
from cudascope.frontend.cpp.repair import Repaired
from cudascope.model import ir, limits

_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast", "bit_cast"})
_IDENTIFIERS = frozenset({
    "identifier", "type_identifier", "field_identifier", "namespace_identifier", "primitive_type",
    "this", "null", "auto",
})  # fmt: skip
_BUILT_IN = frozenset({"primitive_type", "sized_type_specifier"})
_QUALIFIERS = frozenset({"type_qualifier", "storage_class_specifier"})
_OPERATOR_WORDS = {
    "and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|", "xor": "^",
    "compl": "~", "and_eq": "&=", "or_eq": "|=", "xor_eq": "^=",
}  # fmt: skip
#: Operands in a row before the chain is cut, which keeps long sums within the nesting limit.
_CHAIN = 32

Handler = Callable[[Any, Syntax], ir.Node]


class Expressions:
    """Offsets in the tree are into `source` and `repaired.text`; `base` makes them the unit's."""

    handlers: ClassVar[dict[str, Handler]] = {}

    def __init__(self, source: str, repaired: Repaired, base: int) -> None:
        self.source = source
        self.repaired = repaired
        self.base = base
        #: What lies past the nesting limit, such as the tail of a very long `else if` chain.
        #: It is lowered as further statements of a block above, so the IR stays shallow.
        self.deferred: deque[Syntax] = deque()
        self._depth = 0

    def lower(self, node: Syntax | None) -> ir.Node:
        if node is None:
            return ir.Items(self.base, self.base, ())
        kind = node.type
        if kind in _IDENTIFIERS:
            # Nearly half of all nodes end here.
            start, end, base = node.start_byte, node.end_byte, self.base
            if start in self.repaired.asm:
                return assembly.statement(self.source, start, self.repaired.asm[start], base)
            text = self.source[start:end]
            return ir.Name(start + base, end + base, "".join(text.split()) if "#" in text else text)
        depth = self._depth
        # A method stays with its call, and a small expression stays whole.
        is_deep = depth > limits.NESTING + (kind == "field_expression")
        if is_deep and node.descendant_count > _CHAIN:
            self.deferred.append(node)
            return ir.Block(*self.span(node), ())
        self._depth = depth + 1
        lowered = self.handlers.get(kind, Expressions.other)(self, node)
        self._depth = depth
        return lowered

    def field(self, node: Syntax, name: str) -> ir.Node:
        child = node.child_by_field_name(name)
        return ir.Items(*self.span(node), ()) if child is None else self.lower(child)

    def optional(self, node: Syntax, name: str) -> ir.Node | None:
        child = node.child_by_field_name(name)
        return None if child is None else self.lower(child)

    def each(self, node: Syntax | None) -> tuple[ir.Node, ...]:
        if node is None or not (count := node.named_child_count):
            return ()
        # Listing the children makes an object for each bracket and comma too.
        if count == 1:
            return (self.lower(node.named_child(0)),)
        return tuple([self.lower(child) for child in node.named_children])

    def span(self, node: Syntax) -> tuple[int, int]:
        return node.start_byte + self.base, node.end_byte + self.base

    def spelling(self, node: Syntax | None) -> str:
        return self.source[node.start_byte : node.end_byte] if node else ""

    def operator(self, node: Syntax) -> str:
        op = self.spelling(node.child_by_field_name("operator"))
        return _OPERATOR_WORDS.get(op, op)

    def other(self, node: Syntax) -> ir.Node:
        if node.named_child_count == 1:
            return self.lower(node.named_child(0))
        return ir.Block(*self.span(node), self.each(node))

    def spelled_name(self, node: Syntax) -> ir.Node:
        text = self.repaired.text[node.start_byte : node.end_byte]
        return ir.Name(*self.span(node), " ".join(text.split()))

    def number(self, node: Syntax) -> ir.Node:
        text = self.spelling(node)
        at, end = self.span(node)
        if text[:1] in ("-", "+"):
            # The grammar reads the sign as part of the literal.
            digits = text[1:]
            return ir.Unary(at, end, text[0], ir.Number(at + 1, end, digits, number_value(digits)))
        return ir.Number(at, end, text, number_value(text))

    def boolean(self, node: Syntax) -> ir.Node:
        return ir.Number(*self.span(node), node.type, int(node.type == "true"))

    def string(self, node: Syntax) -> ir.Node:
        return ir.Text(*self.span(node), string_value(self.spelling(node)))

    def qualified(self, node: Syntax) -> ir.Node:
        at, end = self.span(node)
        owner: ir.Name | None = None
        part: Syntax | None = node
        for _ in range(limits.NESTING):
            if part is None or part.type != "qualified_identifier":
                break
            if (scope := part.child_by_field_name("scope")) is not None:
                name = self.name(scope)
                owner = ir.Name(at, name.end, name.id, owner, name.args)
            part = part.child_by_field_name("name")
        name = self.name(part)
        return ir.Name(at, end, name.id, owner, name.args, owner is None)

    def namespaces(self, node: Syntax) -> ir.Node:
        name = None
        for word in re.findall(r"\w+", self.spelling(node))[: limits.NESTING]:
            name = ir.Name(*self.span(node), word, name)
        return name or self.other(node)

    def name(self, node: Syntax | None) -> ir.Name:
        lowered = self.lower(node)
        if isinstance(lowered, ir.Name):
            return lowered
        return ir.Name(lowered.at, lowered.end, "", None, (lowered,))

    def template(self, node: Syntax) -> ir.Node:
        name = self.name(node.child_by_field_name("name"))
        args = self.each(node.child_by_field_name("arguments"))
        return ir.Name(*self.span(node), name.id, name.owner, args)

    def decltype(self, node: Syntax) -> ir.Node:
        return ir.Name(*self.span(node), "decltype", None, self.each(node))

    def tagged_type(self, node: Syntax) -> ir.Node:
        name = node.child_by_field_name("name")
        tag = "union" if node.type == "union_specifier" else "struct"
        return self.lower(name) if name else ir.Name(*self.span(node), tag)

    def type_of(self, node: Syntax, pointers: int = 0) -> ir.Type:
        """The type that a declaration, parameter or type descriptor starts with."""
        words = tuple([self.spelling(c) for c in node.named_children if c.type in _QUALIFIERS])
        name = self.name(node.child_by_field_name("type"))
        return ir.Type(name.at, name.end, name, pointers, words)

    def type_descriptor(self, node: Syntax) -> ir.Node:
        """A bare name stays a name: in `f<N>` and `sizeof(x)` it may well be a value."""
        if node.child_count == 1:
            return self.lower(node.child(0))
        return self.type_of(node, self.spelling(node.child_by_field_name("declarator")).count("*"))

    def as_type(self, lowered: ir.Node) -> ir.Type:
        if isinstance(lowered, ir.Type):
            return lowered
        name = lowered if isinstance(lowered, ir.Name) else ir.Name(lowered.at, lowered.end, "")
        return ir.Type(lowered.at, lowered.end, name)

    def call(self, node: Syntax) -> ir.Node:
        at, end = self.span(node)
        first, *rest = node.named_children
        callee = self.lower(first)
        # Looking a field up costs as much as listing the children did.
        if len(rest) == 1 and rest[0].type == "argument_list":
            args = self.each(rest.pop())
        else:
            args = self.each(node.child_by_field_name("arguments"))
        for part in rest:
            if part.type == "kernel_call_syntax":
                return ir.Launch(at, end, callee, self.each(part), args)
            if part.type == "ERROR":
                args += (self.lower(part),)
        if len(args) == 1 and isinstance(callee, ir.Name):
            if callee.id in _CASTS and callee.args:
                return ir.Cast(
                    at, end, self.with_reference(callee.args[0], callee.end - 1), args[0]
                )
            if first.type in _BUILT_IN:
                return ir.Cast(at, end, self.as_type(callee), args[0])
        return ir.Call(at, end, callee, args)

    def construction(self, node: Syntax) -> ir.Node:
        made = self.field(node, "type")
        callee = made.name if isinstance(made, ir.Type) else made
        if callee.at == callee.end:
            # The parser reads a parameter's `= {}` as a construction whose type is missing.
            return self.field(node, "value")
        return ir.Call(*self.span(node), callee, self.each(node.child_by_field_name("value")))

    def member(self, node: Syntax) -> ir.Node:
        name = self.name(node.child_by_field_name("field"))
        return ir.Member(*self.span(node), self.field(node, "argument"), name.id, name.args)

    def subscript(self, node: Syntax) -> ir.Node:
        return ir.Index(*self.span(node), self.field(node, "argument"), self.field(node, "indices"))

    def binary(self, node: Syntax) -> ir.Node:
        chain = [node]
        while (left := chain[-1].child_by_field_name("left")) and left.type == "binary_expression":
            chain.append(left)
        at = node.start_byte + self.base
        result = self.lower(left)
        cut: list[ir.Node] = []
        self._depth += min(len(chain), _CHAIN) - 1
        for count, link in enumerate(reversed(chain), 1):
            op = self.operator(link)
            right = self.field(link, "right")
            result = ir.Binary(at, link.end_byte + self.base, op, result, right)
            if link.child_count > 3:
                cut += [self.lower(child) for child in link.children if child.type == "ERROR"]
            if count % _CHAIN == 0:
                cut.append(result)
                result = ir.Items(at, at, ())
        self._depth -= min(len(chain), _CHAIN) - 1
        return ir.Block(*self.span(node), (*cut, result)) if cut else result

    def comma(self, node: Syntax) -> ir.Node:
        items, rest = [], node
        while rest.type == "comma_expression" and (right := rest.child_by_field_name("right")):
            items.append(self.field(rest, "left"))
            rest = right
        last = self.other(rest) if rest.type == "comma_expression" else self.lower(rest)
        return ir.Block(*self.span(node), (*items, last))

    def unary(self, node: Syntax) -> ir.Node:
        op = self.operator(node)
        return ir.Unary(*self.span(node), op, self.field(node, "argument"))

    def keyword(self, node: Syntax) -> ir.Node:
        """`sizeof`, `new`, `delete`, `throw` and pack expansions."""
        op = "..." if node.type == "parameter_pack_expansion" else node.type.partition("_")[0]
        return ir.Unary(*self.span(node), op, self.other(node))

    def fold(self, node: Syntax) -> ir.Node:
        """`(a + ... + x)` keeps its operands. The one with a pack is known only when it is run."""
        at, end = self.span(node)
        op = self.operator(node)
        parts = [ir.Unary(at, end, f"...{op}", each) for each in self.each(node)]
        if len(parts) == 2 and op != ",":
            return ir.Binary(at, end, op, *parts)
        return parts[0] if len(parts) == 1 else ir.Block(at, end, tuple(parts))

    def update(self, node: Syntax) -> ir.Node:
        at, end = self.span(node)
        op = self.spelling(node.child_by_field_name("operator"))[:1] + "="
        return ir.Assign(at, end, op, self.field(node, "argument"), ir.Number(end, end, "1", 1))

    def assignment(self, node: Syntax) -> ir.Node:
        op = self.operator(node)
        return ir.Assign(*self.span(node), op, self.field(node, "left"), self.field(node, "right"))

    def choice(self, node: Syntax) -> ir.Node:
        parts = (self.field(node, name) for name in ("condition", "consequence", "alternative"))
        test, then, otherwise = parts
        return ir.Choice(*self.span(node), test, then, otherwise)

    def cast(self, node: Syntax) -> ir.Node:
        value = self.field(node, "value")
        return ir.Cast(
            *self.span(node), self.with_reference(self.field(node, "type"), value.at), value
        )

    def with_reference(self, lowered: ir.Node, end: int) -> ir.Type:
        """The type of a cast or of a lambda's result, with the `&` that may follow it."""
        made = self.as_type(lowered)
        if self.source.find("&", made.end - self.base, end - self.base) < 0:
            return made
        return ir.Type(made.at, made.end, made.name, made.pointers, (*made.words, "&"))

    def items(self, node: Syntax) -> ir.Node:
        return ir.Items(*self.span(node), self.each(node))

    def designated(self, node: Syntax) -> ir.Node:
        """`.field = value` in a braced list."""
        target = self.field(node, "designator")
        return ir.Assign(*self.span(node), "=", target, self.field(node, "value"))


def register(handlers: dict[str, Handler], table: dict[Handler, str]) -> None:
    for handler, kinds in table.items():
        handlers.update(dict.fromkeys(kinds.split(), handler))


register(
    Expressions.handlers,
    {
        Expressions.spelled_name: "sized_type_specifier operator_name destructor_name",
        Expressions.number: "number_literal",
        Expressions.boolean: "true false",
        Expressions.string: "string_literal concatenated_string raw_string_literal",
        Expressions.qualified: "qualified_identifier",
        Expressions.namespaces: "nested_namespace_specifier",
        Expressions.template: "template_type template_function template_method",
        Expressions.decltype: "decltype",
        Expressions.tagged_type: "struct_specifier class_specifier union_specifier",
        Expressions.type_descriptor: "type_descriptor",
        Expressions.call: "call_expression",
        Expressions.construction: "compound_literal_expression",
        Expressions.member: "field_expression",
        Expressions.subscript: "subscript_expression",
        Expressions.binary: "binary_expression",
        Expressions.comma: "comma_expression",
        Expressions.unary: "unary_expression pointer_expression",
        Expressions.keyword: "sizeof_expression new_expression delete_expression throw_statement "
        "parameter_pack_expansion",
        Expressions.fold: "fold_expression",
        Expressions.update: "update_expression",
        Expressions.assignment: "assignment_expression",
        Expressions.choice: "conditional_expression",
        Expressions.cast: "cast_expression",
        Expressions.items: "initializer_list argument_list",
        Expressions.designated: "initializer_pair",
    },
)
