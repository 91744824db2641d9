"""Lowers tree-sitter's statements and declarations to the IR."""

import re
from bisect import bisect_left
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node as Syntax

from cudascope.frontend.cpp import local_classes
from cudascope.frontend.cpp.expressions import Expressions, Handler, register
from cudascope.model import ir, limits

_GROUPS = frozenset(
    {
        "declaration",
        "field_declaration",
        "type_definition",
        "enum_specifier",
        "case_statement",
        "labeled_statement",
        "ERROR",
    }
)
_BOUNDARY = re.compile(r"[;{}(),]")
_WIDTH = re.compile(r"\b3[12][uU]?\b")
_NAMES = frozenset(
    {"identifier", "type_identifier", "field_identifier", "qualified_identifier", "primitive_type"}
)


class Statements(Expressions):
    handlers: ClassVar[dict[str, Handler]] = dict(Expressions.handlers)

    def block(self, node: Syntax) -> ir.Block:
        """Declarations are spliced in, so that a block's own items are all that it declares."""
        items: list[ir.Node] = []
        for child in node.named_children:
            is_class = child.type in local_classes.SPECIFIERS
            lowered = (is_class and local_classes.definition(self, child)) or self.lower(child)
            if type(lowered) is ir.Block and child.type in _GROUPS:
                items += lowered.items
            else:
                is_ambiguous = type(lowered) is ir.Binary or type(lowered) is ir.Assign
                items.append(_as_declaration(lowered) if is_ambiguous else lowered)
            while self.deferred and self._depth <= limits.NESTING // 2:
                items.append(self.lower(self.deferred.popleft()))
        return ir.Block(*self.span(node), tuple(items))

    def case(self, node: Syntax) -> ir.Block:
        at, end = self.span(node)
        items = self.block(node).items
        if node.child_by_field_name("value") is None:
            return ir.Block(at, end, (ir.Case(at, at + len("default")), *items))
        return ir.Block(at, end, (ir.Case(at, items[0].end, items[0]), *items[1:]))

    def declaration(self, node: Syntax) -> ir.Node:
        made = self.type_of(node)
        items: list[ir.Node] = []
        if self.source.find("{", made.at - self.base, node.end_byte) >= 0:
            items += self._defined_by(node.child_by_field_name("type"))
        declarators: list[Syntax | None] = [*node.children_by_field_name("declarator")]
        for declarator in declarators or [None]:
            decl = self._declarator(node, declarator, made)
            if made.name.id == "auto" and (names := _bound_names(declarator)):
                items += self._bindings(names, decl)
                continue
            if node.type == "type_definition":
                items.append(ir.Alias(decl.at, decl.end, decl.name, decl.type, decl.dims))
            else:
                items.append(decl)
        if node.has_error:
            items += [self.lower(child) for child in node.children if child.type == "ERROR"]
        return items[0] if len(items) == 1 else ir.Block(*self.span(node), tuple(items))

    def _defined_by(self, type: Syntax | None) -> tuple[ir.Node, ...]:
        """The class or the enumerators that stand where a declaration's type does."""
        if type and type.type == "enum_specifier" and (body := type.child_by_field_name("body")):
            return self._enumerators(body).items
        self._depth += 1
        found = local_classes.definition(self, type) if self._depth < limits.NESTING else None
        self._depth -= 1
        return (found,) if found else ()

    def _declarator(self, owner: Syntax, node: Syntax | None, made: ir.Type) -> ir.Decl:
        pointers, words = 0, list(made.words)
        dims: list[ir.Node] = []
        value = self.optional(owner, "default_value") or self.optional(owner, "value")
        for _ in range(limits.NESTING):
            if node is None or (kind := node.type.removeprefix("abstract_")) in _NAMES:
                break
            inner = node.child_by_field_name("declarator")
            if kind == "init_declarator":
                value = self.optional(node, "value")
            elif kind == "pointer_declarator":
                pointers += 1
            elif kind == "array_declarator":
                dims.insert(0, self.field(node, "size"))
                if inner and inner.type.endswith("parenthesized_declarator"):
                    words += ["(*)"] if "*" in self.spelling(inner) else []
            elif kind == "function_declarator":
                if inner and inner.type == "parenthesized_declarator":
                    words.append("()")
                else:
                    value = self._arguments(node.child_by_field_name("parameters"))
            elif kind in ("reference_declarator", "variadic_declarator"):
                words.append("&" if kind == "reference_declarator" else "...")
            # Several declarators, references among them, have no `declarator` field.
            takes_last = kind not in ("pointer_declarator", "array_declarator") and not inner
            node = node.named_children[-1] if takes_last and node.named_children else inner
        name = self.name(node) if node else ir.Name(made.at, made.end, "")
        if self.repaired.words:
            words += self._blanked_before(made.at - self.base)
        if pointers or len(words) != len(made.words):
            made = ir.Type(made.at, made.end, made.name, pointers, tuple(words))
        return ir.Decl(name.at, name.end, name.id, made, tuple(dims), value)

    def _blanked_before(self, at: int) -> list[str]:
        blanked = self._blanked(at - 120, at)
        return [
            word
            for start, word in blanked
            if word != "typename" and not _BOUNDARY.search(self.repaired.text, start, at)
        ]

    def _blanked(self, start: int, end: int) -> list[tuple[int, str]]:
        words = self._words
        return words[bisect_left(words, (start,)) : bisect_left(words, (end,))]

    @cached_property
    def _words(self) -> list[tuple[int, str]]:
        return sorted(self.repaired.words.items())

    def _arguments(self, parameters: Syntax | None) -> ir.Node | None:
        """`dim3 grid(a, b);` parses as a function's declaration, with its arguments as types."""
        if parameters is None:
            return None
        items: list[ir.Node] = []
        for parameter in parameters.named_children:
            item = self.lower(parameter)
            if isinstance(item, ir.Decl):
                decl, item = item, item.type.name
                if decl.name:
                    op = "*" if decl.type.pointers else "&"
                    item = ir.Binary(
                        item.at, decl.end, op, item, ir.Name(decl.at, decl.end, decl.name)
                    )
                for dim in decl.dims:
                    item = ir.Index(item.at, dim.end, item, dim)
                if isinstance(decl.value, ir.Items):
                    item = ir.Call(item.at, decl.value.end, item, decl.value.items)
            items.append(item)
        return ir.Items(*self.span(parameters), tuple(items))

    def parameters(self, node: Syntax | None) -> tuple[ir.Decl, ...]:
        return tuple(item for item in self.each(node) if isinstance(item, ir.Decl))

    def type_parameter(self, node: Syntax) -> ir.Node:
        name = self.name(node.named_children[0] if node.named_children else None)
        made = ir.Type(name.at, name.at, ir.Name(name.at, name.at, "typename"))
        return ir.Decl(name.at, name.end, name.id, made, (), self.optional(node, "default_type"))

    def template_parameter(self, node: Syntax) -> ir.Node:
        """In `template <int> class C`, only `class C` matters."""
        return self.lower(node.named_children[-1])

    def enumeration(self, node: Syntax) -> ir.Node:
        body = node.child_by_field_name("body")
        return self._enumerators(body) if body else self.tagged_type(node)

    def _enumerators(self, body: Syntax) -> ir.Block:
        return local_classes.counted(self.block(body))

    def enumerator(self, node: Syntax) -> ir.Node:
        name = self.name(node.child_by_field_name("name"))
        made = ir.Type(name.at, name.at, ir.Name(name.at, name.at, "int"), 0, ("constexpr",))
        return ir.Decl(name.at, name.end, name.id, made, (), self.optional(node, "value"))

    def alias(self, node: Syntax) -> ir.Node:
        name = self.name(node.child_by_field_name("name"))
        written = node.named_children[-1]
        made, declarator = (
            self.as_type(self.lower(written)),
            written.child_by_field_name("declarator"),
        )
        dims = self._declarator(written, declarator, made).dims if declarator else ()
        return ir.Alias(name.at, name.end, name.id, made, dims)

    def using(self, node: Syntax) -> ir.Node:
        made = self.as_type(self.other(node))
        is_namespace = any(child.type == "namespace" for child in node.children)
        return ir.Alias(*self.span(node), "" if is_namespace else made.name.id, made)

    def branch(self, node: Syntax) -> ir.Node:
        at, end = self.span(node)
        test = self.field(node, "condition")
        if self.source.startswith("else", node.start_byte):
            # Its `if` lies in a macro, so the test isn't known.
            test = ir.Items(at, test.end, ())
        if node.type == "switch_statement":
            return ir.If(at, end, test, self.field(node, "body"), None, "switch")
        keyword = "constexpr" if node.children[1].type == "constexpr" else "if"
        then = self.field(node, "consequence")
        alternative = node.child_by_field_name("alternative")
        rest = alternative.named_children[-1:] if alternative else []
        return ir.If(at, end, test, then, self.lower(rest[0]) if rest else None, keyword)

    def handler(self, node: Syntax) -> ir.Node:
        """A `catch` is a branch whose test isn't known."""
        at, end = self.span(node)
        return ir.If(
            at, end, ir.Items(at, at + len("catch"), ()), ir.Block(at, end, self.each(node))
        )

    def loop(self, node: Syntax) -> ir.Node:
        start, test, step = (self.optional(node, f) for f in ("initializer", "condition", "update"))
        keyword = node.type.partition("_")[0]
        return ir.Loop(*self.span(node), start, test, step, self.field(node, "body"), keyword)

    def range_loop(self, node: Syntax) -> ir.Node:
        decl = self._declarator(node, node.child_by_field_name("declarator"), self.type_of(node))
        over = self.field(node, "right")
        element = ir.Index(over.at, over.end, over, ir.Items(over.end, over.end, ()))
        start = ir.Decl(decl.at, decl.end, decl.name, decl.type, (), element)
        return ir.Loop(*self.span(node), start, None, None, self.field(node, "body"))

    def jump(self, node: Syntax) -> ir.Node:
        keyword = node.type.partition("_")[0]
        value = self.other(node) if keyword == "return" and node.named_child_count else None
        label = self.spelling(node.child_by_field_name("label")) if keyword == "goto" else ""
        return ir.Jump(*self.span(node), keyword, value, label)

    def labelled(self, node: Syntax) -> ir.Block:
        at, end = self.span(node)
        label = self.spelling(node.child_by_field_name("label"))
        return ir.Block(
            at, end, (ir.Case(at, at + len(label), None, label), *self.block(node).items[1:])
        )

    def closure(self, node: Syntax) -> ir.Node:
        declarator = node.child_by_field_name("declarator")
        params = self.parameters(declarator and declarator.child_by_field_name("parameters"))
        body = self.field(node, "body")
        if not isinstance(body, ir.Block):
            body = ir.Block(body.at, body.end, (body,))
        head = self._blanked(node.start_byte, min(body.at - self.base, node.start_byte + 400))
        words = tuple(" ".join(word for _, word in head).split())
        template = self.parameters(node.child_by_field_name("template_parameters"))
        listed = node.child_by_field_name("captures")
        captures = tuple("".join(self.spelling(listed).split())[1:-1].split(",")) if listed else ()
        members = tuple(
            self._deduced(each.child_by_field_name("left"), self.field(each, "right"))
            for each in (listed.named_children if listed else ())
            if each.type == "lambda_capture_initializer"
        )
        last = declarator.named_children[-1] if declarator and declarator.named_children else None
        has_result = last is not None and last.type == "trailing_return_type"
        result = self.with_reference(self.other(last), body.at) if last and has_result else None
        return ir.Lambda(*self.span(node), params, body, words, template, captures, members, result)

    def _deduced(self, node: Syntax | None, value: ir.Node, *words: str) -> ir.Decl:
        """Declares a name as `auto` would."""
        name = self.name(node)
        made = ir.Type(name.at, name.at, ir.Name(name.at, name.at, "auto"), 0, words)
        return ir.Decl(name.at, name.end, name.id, made, (), value)

    def _bindings(self, names: Syntax, whole: ir.Decl) -> list[ir.Node]:
        """`auto [a, b] = x` declares a variable for all of `x`, then a reference to each field."""
        at, end = self.span(names)
        hidden = f"[{at}]"
        items: list[ir.Node] = [ir.Decl(at, end, hidden, whole.type, (), whole.value)]
        for position, name in enumerate(names.named_children):
            field = ir.Member(at, end, ir.Name(at, end, hidden), str(position))
            items.append(self._deduced(name, field, "&"))
        return items

    def nested_function(self, node: Syntax) -> ir.Node:
        """Inside a function this is a loop macro; inside a macro, a function that it writes."""
        declarator = node.child_by_field_name("declarator")
        parameters = declarator.child_by_field_name("parameters") if declarator else None
        body = self.field(node, "body")
        if declarator and parameters and not node.child_by_field_name("type"):
            args = self._arguments(parameters)
            items = args.items if isinstance(args, ir.Items) else ()
            call = ir.Call(*self.span(declarator), self.field(declarator, "declarator"), items)
            return ir.Block(*self.span(node), (call, body))
        return ir.Block(*self.span(node), (*self.parameters(parameters), body))

    def assertion(self, node: Syntax) -> ir.Node:
        """Templates have many a `static_assert`, so only one that may test a width is kept."""
        test = node.child_by_field_name("condition")
        if not _WIDTH.search(self.spelling(test)):
            return self.nothing(node)
        at, end = self.span(node)
        callee = ir.Name(at, at + len("static_assert"), "static_assert")
        return ir.Call(at, end, callee, self.each(node))

    def nothing(self, node: Syntax) -> ir.Node:
        return ir.Block(*self.span(node), ())


def _bound_names(declarator: Syntax | None) -> Syntax | None:
    """The list of names in a structured binding."""
    inner = declarator.child_by_field_name("declarator") if declarator else None
    if inner and inner.type == "reference_declarator" and inner.named_children:
        inner = inner.named_children[-1]
    return inner if inner and inner.type == "structured_binding_declarator" else None


def _as_declaration(statement: ir.Node) -> ir.Node:
    """The parser may read `Tile<32> t = x;` as two comparisons, which no one writes alone."""
    match statement:
        # It also reads `int (*f)() = g;` as an assignment to the call of a cast.
        case ir.Assign(
            target=ir.Call(
                callee=ir.Cast(value=ir.Unary(op="*", operand=ir.Name() as name)) as cast
            )
        ):
            pointer = ir.Type(cast.type.at, cast.type.end, cast.type.name, 1, ("()",))
            return ir.Decl(name.at, name.end, name.id, pointer, (), statement.value)
        # And `int (*rows)[8] = p;` as an assignment to an element of one.
        case ir.Assign(
            target=ir.Index(
                base=ir.Cast(value=ir.Unary(op="*", operand=ir.Name() as name)) as cast, index=size
            )
        ):
            pointer = ir.Type(cast.type.at, cast.type.end, cast.type.name, 1, ("(*)",))
            return ir.Decl(name.at, name.end, name.id, pointer, (size,), statement.value)
        case ir.Binary(op=">", left=ir.Binary(op="<", left=ir.Name() as name) as head, right=rest):
            generic = ir.Name(name.at, head.end + 1, name.id, name.owner, (head.right,))
            made = ir.Type(generic.at, generic.end, generic)
            match rest:
                case ir.Name(owner=None):
                    return ir.Decl(rest.at, rest.end, rest.id, made)
                case ir.Assign(op="=", target=ir.Name(owner=None) as target):
                    return ir.Decl(target.at, target.end, target.id, made, (), rest.value)
    return statement


register(
    Statements.handlers,
    {
        Statements.block: "compound_statement translation_unit",
        Statements.case: "case_statement",
        Statements.declaration: "declaration field_declaration type_definition "
        "parameter_declaration optional_parameter_declaration variadic_parameter_declaration",
        Statements.type_parameter: "type_parameter_declaration optional_type_parameter_declaration "
        "variadic_type_parameter_declaration",
        Statements.template_parameter: "template_template_parameter_declaration",
        Statements.enumeration: "enum_specifier",
        Statements.enumerator: "enumerator",
        Statements.alias: "alias_declaration namespace_alias_definition",
        Statements.using: "using_declaration",
        Statements.branch: "if_statement switch_statement",
        Statements.handler: "catch_clause",
        Statements.loop: "for_statement while_statement do_statement",
        Statements.range_loop: "for_range_loop",
        Statements.jump: "return_statement break_statement continue_statement goto_statement",
        Statements.labelled: "labeled_statement",
        Statements.closure: "lambda_expression",
        Statements.nested_function: "function_definition",
        Statements.assertion: "static_assert_declaration",
        Statements.nothing: "attribute_declaration comment",
    },
)
