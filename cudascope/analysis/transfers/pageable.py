"""Finds the declaration which shows that a host buffer isn't pinned."""

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.built_in_types import built_in_size
from cudascope.analysis.semantics.frames import ExprInFrame, Frame, Part
from cudascope.analysis.semantics.stores import given_to
from cudascope.analysis.semantics.type_info import is_container
from cudascope.analysis.transfers.buffers import AccessPath
from cudascope.model import ir
from cudascope.model.index import FUNCTION, VARIABLE
from cudascope.program.files import Symbol

_HEAP = frozenset({"malloc", "calloc", "realloc", "aligned_alloc", "make_unique"})


def pageable_home(context: Context, paths: list[AccessPath]) -> ExprInFrame | None:
    """The pageable buffer behind a copy: its owner if that shows, or else a reference to it."""
    homes = filter(None, (_pageable(context, path, paths) for path in paths))
    return min(homes, key=is_reference, default=None)


def is_reference(home: ExprInFrame) -> bool:
    return isinstance(home.node, ir.Decl) and "&" in home.node.type.words


def _is_addressed(path: AccessPath) -> bool:
    root, frame, _ = path
    if not frame or isinstance(root, Symbol):
        return True
    parents = map(frame.body.parents.get, frame.body.named(root.name))
    return any(
        parent.op == "&"
        if isinstance(parent, ir.Unary)
        else isinstance(parent, ir.Call) and parent.name == "addressof"
        for parent in parents
    )


def _pageable(context: Context, path: AccessPath, paths: list[AccessPath]) -> ExprInFrame | None:
    """The declaration that shows a buffer to be on the stack, in a container or on the heap."""
    root, frame, fields = path
    if isinstance(root, Symbol):
        frame = context.resolver.frame(root)
    decl = root if isinstance(root, ir.Decl) else frame and frame.body.declaration
    if not decl or not frame:
        return None
    if named := [field for field in fields if not field.startswith("[")]:
        return ExprInFrame(decl, frame) if _holds_array(context, decl, frame, named) else None
    written, types = decl.type.name, context.types.of(decl, frame)
    is_parameter = decl in frame.body.code.params
    if containers := [t for t in types if is_container(t) or t.name in ("string", "std::string")]:
        # A vector's second argument may be an allocator that pins.
        is_pageable = all(len(t.arguments) < 2 or t.name.endswith("array") for t in containers)
    elif not decl.dims and (
        decl.type.pointers or any(t.pointers for t in types) or written.id in ("auto", "unique_ptr")
    ):
        given = given_to(context.resolver, Part(decl, frame), None)
        origins = (e for part in given if not part.fields for e in context.origins.of(*part[:2]))
        is_pageable = any(map(_allocates, origins))
    else:
        is_lent = "&" in decl.type.words or (is_parameter and bool(decl.dims))
        is_number = any(
            not t.pointers and (built_in_size(t.name) or _has_only_fields(context, t.symbol))
            for t in types
        )
        # A number is a buffer only if its address is taken. Otherwise it is a size.
        holders = (p for p in paths if p is path or "&" in _type_words(p))
        is_buffer = bool(decl.dims) or (is_number and any(map(_is_addressed, holders)))
        is_pageable = not is_lent and is_buffer
    return (
        ExprInFrame(decl, frame) if is_pageable and "__managed__" not in decl.type.words else None
    )


def _has_only_fields(context: Context, kind: Symbol | None) -> bool:
    """Whether a class has no methods, so that none can give out memory that it only points to."""
    members = context.program.names.all_members(kind) if kind else ()
    return bool(members) and all(each.kind is VARIABLE for each in members)


def _holds_array(context: Context, decl: ir.Decl, frame: Frame, fields: list[str]) -> bool:
    """Whether a local object has an array as this field, which then lies on the stack too."""
    is_own = frame.symbol.kind is FUNCTION and decl not in frame.body.code.params
    if not is_own or fields[1:] or "&" in decl.type.words:
        return False
    kinds = (t.symbol for t in context.types.of(decl, frame) if t.symbol and not t.pointers)
    members = (each for kind in kinds for each in context.program.names.members(kind, fields[0]))
    return any(getattr(context.program.body(each).declaration, "dims", ()) for each in members)


def _type_words(path: AccessPath) -> tuple[str, ...]:
    return path.root.type.words if isinstance(path.root, ir.Decl) else ()


def _allocates(origin: ExprInFrame) -> bool:
    value = origin.node
    return value.name in _HEAP if isinstance(value, ir.Call) else getattr(value, "op", "") == "new"
