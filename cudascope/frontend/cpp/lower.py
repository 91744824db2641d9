"""Parses one definition and lowers it to the IR. Only small trees are kept."""

import re

from msgspec.structs import replace

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.lexer import blank_spans, mask
from cudascope.frontend.cpp.parameters import plain_parameters
from cudascope.frontend.cpp.parse import Parse
from cudascope.model import ir
from cudascope.model.index import Definition, Kind

_HEADER_CALL = re.compile(r"(\w(?<!\w.)\w*+)\s*+\(\s*+\)")
_RESULT = re.compile(
    r"(?<![\w:])(?>(?:const|volatile|unsigned|signed|long|short)\s++(?=\w))*+"
    r"(?>\w++\s*+(?:<\s*+>)?::\s*+)*+\w++\s*+(?:<\s*+>)?(?>[\s*&]++|const\b)*+$"
)
_SPECIFIER = re.compile(r"\b(?:__\w+__|inline|static|constexpr|extern|virtual|explicit|friend)\b")
_SIMPLE_RESULT = re.compile(r"\s*+(\w++)\s*+")
#: A field is parsed as a local, which can't have a width in bits.
_BIT_WIDTH = re.compile(r":(?<!::)\s*+\d++")
_DECLARATION_PREFIX = re.compile(r"\btemplate\s*+<\s*+>|\b[A-Z_]{3,}+\s*+\(\s*+\)(?=\s*+\w)")
_TRAILING_RESULT = re.compile(
    r"->\s*+(?:std::)?((?:unsigned|long|int|u?int\d\d_t)\b(?:\s+(?:long|int)\b)*)\s*+$"
)
_COLON = re.compile(r"(?<!:):(?!:)")
_WITH_ARGUMENTS = re.compile(r"\w++\s*+<\s*+>")
_ACCESS = re.compile(r"(?>\s*+(?:public|protected|private|virtual)\b)++")
_CONTROL = re.compile(r"\s*+(?:if|for|while|switch)\b")
_CLASS_INSTANTIATION = re.compile(r"template\s++(?:class|struct)\s++(?![^(]*+\()")
_DECLARES = re.compile(r"__global__|\b(?:template|struct|class|namespace|operator)\b")


def lower(definition: Definition) -> ir.Code:
    if definition.kind is Kind.MACRO:
        return _macro(definition)
    if definition.kind in (Kind.FUNCTION, Kind.PROTOTYPE):
        return _function(definition)
    if definition.kind in (Kind.ALIAS, Kind.CONSTANT, Kind.VARIABLE):
        return _declaration(definition)
    if definition.kind is Kind.OTHER and definition.header:
        return _instantiation(definition)
    if definition.text.startswith("static_assert"):
        return ir.Code(Parse("void f(){", definition.text, ";}", definition.start).body())
    return _head(definition)


def _head(definition: Definition) -> ir.Code:
    """A class's members are definitions of their own, so only its head is lowered."""
    text, start = definition.text, definition.start
    flat = heads.flatten_braced(text)
    name = definition.at - start
    colon = _COLON.search(flat, name) if definition.header else None
    bases = heads.split_list(text, colon.end(), len(text)) if colon else []
    return ir.Code(
        ir.Block(start, definition.end, ()),
        template=_template(text, flat, start) if definition.template else (),
        specialised=_specialised(text, flat, name, start) if definition.template else (),
        bases=tuple(filter(None, (_base(text, *span, start) for span in bases))),
    )


def _instantiation(definition: Definition) -> ir.Code:
    """A class's is its name. A function's is a call of it, with parameters of the listed types."""
    text, start, end = definition.text, definition.start, definition.end
    flat = heads.flatten(text)
    if of_class := _CLASS_INSTANTIATION.match(flat):
        name = _type_name(text, of_class.end(), len(text), start)
        return ir.Code(ir.Block(start, end, (name,) if name else ()))
    found = heads.signature(flat, text)
    if not found or not (name := _type_name(text, found.start, found.open, start)):
        return ir.Code(ir.Block(start, end, ()))
    declared = _function(replace(definition, kind=Kind.PROTOTYPE)).params
    params = tuple(replace(each, name=f"_{number}") for number, each in enumerate(declared))
    given = tuple(ir.Name(each.at, each.end, each.name) for each in params)
    return ir.Code(ir.Block(start, end, (ir.Call(name.at, end, name, given),)), params)


def _base(text: str, start: int, end: int, base: int) -> ir.Name | None:
    access = _ACCESS.match(text, start, end)
    return _type_name(text, access.end() if access else start, end, base)


def _specialised(text: str, flat: str, name: int, base: int) -> tuple[ir.Node, ...]:
    """The template arguments that follow the name at an offset of a flattened head."""
    found = _WITH_ARGUMENTS.match(flat, name)
    written = _type_name(text, *found.span(), base) if found else None
    return written.args if written else ()


def _type_name(text: str, start: int, end: int, base: int) -> ir.Name | None:
    items = Parse("void f(){using _ = ", text[start:end], ";}", base + start).body().items
    return items[0].type.name if items and isinstance(items[0], ir.Alias) else None


def _function(definition: Definition) -> ir.Code:
    text, base = definition.text, definition.start
    bare = mask(text).text if '"' in text else text
    opening = body_start(bare) if definition.kind is Kind.FUNCTION else len(text)
    flat = heads.flatten_braced(bare[:opening])
    found = heads.signature(flat, bare[:opening])
    if found is None:
        return ir.Code(ir.Block(base, base, ()), unparsed=((base, definition.end),))
    between = flat[found.close + 1 :]
    colon = _COLON.search(between) if opening < len(text) else None
    if colon:
        # A constructor's member initializers become its first statement.
        # Each `#if` branch may bring a colon of its own.
        first = found.close + 1 + colon.end()
        values = list(text[first:opening])
        for again in _COLON.finditer(flat, first):
            values[again.start() - first] = ","
        middle = "{".rjust(colon.end()) + "".join(values) + ";"
    else:
        middle = " " * len(between) + "{"
    params, done = plain_parameters(text, found.open, base)
    rest = min(done + 1, found.close)
    code = text[rest : found.close + 1] + middle + (text[opening + 1 :] or "}")
    parse = Parse("void f(", code, "", base + rest)
    params += parse.lowering.parameters(parse.find("declarator", "parameters"))
    body = parse.body()
    initialisers = _initialisers(body) if colon else ()
    return ir.Code(
        ir.Block(body.at, body.end, (*initialisers, *body.items[1:])) if colon else body,
        tuple(
            param
            for param in params
            if param.name or param.type.name.id != "void" or param.type.pointers
        ),
        _trailing_result(between, base + found.close + 1)
        or _result(text, flat[: found.start], base),
        _attributes(text, flat, found, base),
        _template(text, flat[: found.start], base),
        tuple(parse.errors()),
        _specialised(text, flat, found.at, base) if definition.template else (),
        initialisers=len(initialisers),
    )


def body_start(bare: str) -> int:
    """The `{` that the last `}` closes, or the first if the body is unclosed."""
    if bare.endswith("}") and bare.count("{") == bare.count("}"):
        at = bare.find("{")
        while at >= 0 and (end := closing(bare, at)) >= 0:
            if end == len(bare) - 1:
                return at
            at = bare.find("{", end)
    return bare.index("{") if "{" in bare else len(bare)


def _initialisers(body: ir.Block) -> tuple[ir.Node, ...]:
    """A constructor's first statement, as one for each member or base."""
    first = body.items[0] if body.items else body
    calls = first.items if isinstance(first, ir.Block) else (first,)
    return tuple(
        ir.Assign(call.at, call.end, "=", call.callee, call.args[0])
        if isinstance(call, ir.Call) and len(call.args) == 1
        else call
        for call in calls
    )


def _trailing_result(after: str, base: int) -> ir.Type | None:
    """The type in `auto f() -> unsigned`, if it is a built-in integer."""
    found = _TRAILING_RESULT.search(after)
    if found is None:
        return None
    at, end = base + found.start(1), base + found.end(1)
    return ir.Type(at, end, ir.Name(at, end, " ".join(found[1].split())))


def _result(text: str, before: str, base: int) -> ir.Type | None:
    calls = [match.span() for match in _HEADER_CALL.finditer(before)]
    specifiers = [match.span() for match in _SPECIFIER.finditer(before)]
    start = max((end for _, end in heads.template_spans(before)), default=-1) + 1
    plain = blank_spans(before, [(0, start), *calls, *specifiers])
    if not (found := _RESULT.search(plain, max(len(plain) - 1000, 0))):
        return None
    at = base + found.start()
    if simple := _SIMPLE_RESULT.fullmatch(found[0]):
        return ir.Type(at, at + len(simple[1]), ir.Name(at, at + len(simple[1]), simple[1]))
    written = blank_spans(text[: len(before)], [*calls, *specifiers])[found.start() :]
    parse = Parse("void f(", written, "){}", at)
    params = parse.lowering.parameters(parse.find("declarator", "parameters"))
    return params[0].type if params else None


def _attributes(text: str, flat: str, found: heads.Signature, base: int) -> tuple[ir.Call, ...]:
    calls: list[ir.Node] = []
    for match in _HEADER_CALL.finditer(flat, 0, found.start):
        if match[1] not in ("__attribute__", "decltype"):
            written = text[match.start() : match.end()]
            if match[1] == "requires":
                # With `||` after it, the test in parentheses decides nothing alone.
                is_alone = "||" not in flat[: found.start]
                calls += _constraint(written, base + match.start()) if is_alone else ()
            else:
                calls += Parse("void f(){", written, ";}", base + match.start()).body().items
    return tuple(call for call in calls if isinstance(call, ir.Call))


def _constraint(written: str, at: int) -> list[ir.Node]:
    """`requires (test)`, as a call."""
    end = at + len("requires")
    test = Parse("void f(){", written[len("requires") :], ";}", end).body().items
    return [ir.Call(at, at + len(written), ir.Name(at, end, "requires"), test)]


def _template(text: str, before: str, base: int) -> tuple[ir.Decl, ...]:
    params: list[ir.Decl] = []
    for start, end in heads.template_spans(before):
        # Repair blanks `typename`, which here is needed.
        written = re.sub(
            r"\btypename(?=\s*(?:\.\.\.)?\s*\w*\s*(?:[,=]|$))", "class   ", text[start:end]
        )
        parse = Parse("template<", written, "> void f();", base + start)
        params += parse.lowering.parameters(parse.find("parameters"))
    return tuple(params)


def _declaration(definition: Definition) -> ir.Code:
    text, header = definition.text, definition.header
    prefix = "void f(){"
    if header.partition("=")[0] == "enum":
        prefix += "constexpr int "
    elif header == "enum 64":
        prefix += "constexpr unsigned long long "
    elif "}" in header:
        # It follows the body of a class, which is its type.
        prefix += ("typedef " if definition.kind is Kind.ALIAS else "") + header.split()[-1] + " "
    elif not text.startswith("using"):
        flat = heads.flatten(text)
        head = flat.partition("=")[0]
        spans = [m.span() for p in (_DECLARATION_PREFIX, _BIT_WIDTH) for m in p.finditer(head)]
        text = blank_spans(text, [(0, len(flat) - len(flat.lstrip())), *spans])
    parse = Parse(prefix, text, ";}", definition.start)
    items = parse.body().items
    own = [i for i in items if isinstance(i, ir.Decl | ir.Alias) and i.name == definition.name]
    written, start = definition.text, definition.start
    template = _template(written, heads.flatten(written), start) if definition.template else ()
    return ir.Code(ir.Block(start, definition.end, tuple(own or items)), template=template)


def _macro(definition: Definition) -> ir.Code:
    """A replacement is any run of tokens, so failing to parse one is not a blind spot."""
    text, at = definition.text, definition.start
    made = ir.Type(at, at, ir.Name(at, at, "auto"))
    params = tuple(
        ir.Decl(definition.at, definition.at, name.removesuffix("...") or "__VA_ARGS__",
                ir.Type(at, at, made.name, 0, ("...",)) if name.endswith("...") else made)
        for name in definition.header.strip("()").split(",")
        if name
    )  # fmt: skip
    if not text.strip():
        return ir.Code(ir.Block(at, at, ()), params)
    forms = [("void f(){", ";}")]
    if ";" not in text and not _CONTROL.match(text):
        # As a statement, `a * b` would be read as a declaration.
        forms = [("void f(){(", ");}"), *forms, ("void f(){", " _;}")]
    if _DECLARES.search(text):
        forms.append(("", ";"))
    parses = []
    for prefix, suffix in forms:
        parses.append(Parse(prefix, text, suffix, at, macro=True))
        if parses[-1].is_clean:
            break
    best = min(parses, key=lambda p: (not p.is_clean, sum(end - at for at, end in p.errors())))
    items = tuple(i for i in best.body().items if not isinstance(i, ir.Block) or i.items)
    return ir.Code(ir.Block(at, definition.end, items), params)
