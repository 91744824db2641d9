"""Prints the IR and what the interpreter knows of it, for `cudascope inspect`."""

from collections.abc import Iterator

from msgspec import Struct

from cudascope.analysis.dataflow.domains.paths import Guard, Path
from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    Cell,
    Function,
    Place,
    Record,
    Site,
    Source,
    Term,
    Type,
    Value,
)
from cudascope.analysis.dataflow.events import Evaluation, Event
from cudascope.model import ir


def tree(node: ir.Node, depth: int = 0) -> Iterator[str]:
    """A line for each node, with its own fields."""
    fields = (getattr(node, name) for name in node.__struct_fields__[2:])
    plain = (each for each in fields if isinstance(each, str | tuple) and each)
    words = [w for each in plain for w in ((each,) if isinstance(each, str) else each)]
    yield "  " * depth + " ".join([type(node).__name__, *(w for w in words if isinstance(w, str))])
    for child in node.children():
        yield from tree(child, depth + 1) if child else ()


def events(run: Evaluation) -> Iterator[str]:
    """A line for each event, and one more for each of its values."""
    for event in run.events:
        yield f"{event.site.location} {type(event).__name__}{_condition(event.path)}"
        for name in event.__struct_fields__[len(Event.__struct_fields__) :]:
            if text := _field(getattr(event, name)):
                yield f"    {name}: {text}"


def _condition(path: Path) -> str:
    tests = [("" if outcome else "!") + _form(test) for test, outcome in path.facts()]
    return (" (dead)" if path.dead else "") + (f" if {' && '.join(tests[::-1])}" if tests else "")


def _field(item: object) -> str:
    if isinstance(item, Value):
        return described(item)
    if isinstance(item, Place):
        return _place(item)
    if isinstance(item, Guard):
        return described(item.test)
    if isinstance(item, Source):
        return f"{item.kind} {item.name}" + (f" over {item.lanes} lanes" if item.lanes > 0 else "")
    if isinstance(item, Function | Type):
        return item.name
    if isinstance(item, tuple):
        return "; ".join(map(_field, item))
    return "" if item is None or isinstance(item, Struct | Site) else str(item)


def described(value: Value) -> str:
    """Its form, type, interval, uniformity and literals."""
    parts = [value.type.name or "unknown type"]
    if value.terms:
        parts.append(f"{value.low} to {value.high}")
    if value.constant is None and value.content is not A_TYPE:
        group = value.uniformity.name.lower()
        parts.append("divergent" if group == "none" else f"uniform in a {group}")
    literals = sorted((each.site.location, each.value) for each in value.literals)
    parts += (f"from the {number} at {location}" for location, number in literals)
    return f"{_form(value)} ({', '.join(parts)})"


def _form(value: Value, depth: int = 4) -> str:
    if isinstance(value.content, Place):
        return f"&{_place(value.content)}"
    if isinstance(value.content, Record):
        return "{" + ", ".join(f"{k}: {_form(v)}" for k, v in value.content.fields.items()) + "}"
    if value.terms is None:
        return "type" if value.content is A_TYPE else "?"
    terms = [("" if f == 1 else f"{f}*") + _term(t, depth) for t, f in value.terms.items()]
    return " + ".join([*terms, *([str(value.offset)] if value.offset or not terms else [])])


def _term(term: Term, depth: int) -> str:
    if term.op[0].isalpha() and not term.op.startswith(("join", "m")):
        return term.op
    operands = [_form(each, depth - 1) if depth else "..." for each in term.operands]
    is_infix = len(operands) == 2 and not term.op[0].isalpha()
    return f"({f' {term.op} '.join(operands)})" if is_infix else f"{term.op}({', '.join(operands)})"


def _place(place: Place) -> str:
    root = "local" if isinstance(place.root, Cell) else place.root.name or "memory"
    return root + "".join(f".{s}" if isinstance(s, str) else f"[{_form(s)}]" for s in place.path)
