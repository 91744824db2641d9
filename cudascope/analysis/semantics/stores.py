"""What a variable, or a part of it, is given: directly, through an alias, or by a callee."""

from collections.abc import Iterator, Sequence
from functools import partial

from cudascope.analysis.semantics.frames import Fields, Frame, Part
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, MACRO, VARIABLE
from cudascope.program.body import Body, without_casts
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives

#: The field that stands for any element. The IR has one node for `p->x` and `p.x`, so an element's
#: field goes without it.
ELEMENT = "*"
_ACCESSES = (ir.Member, ir.Index, ir.Unary, ir.Cast)


def has_field(fields: Fields) -> bool:
    return bool(fields) and fields[0].isidentifier()


def element(fields: Fields) -> Fields:
    """The fields within `p` of what lies at `fields` within `*p`."""
    return fields if has_field(fields) else (ELEMENT, *fields)


def pointee(fields: Fields) -> Fields | None:
    """The opposite of `element`. None if the fields ask for the pointer itself."""
    if fields[:1] == (ELEMENT,):
        return fields[1:]
    return fields if has_field(fields) else None


def is_too_deep(fields: Fields, frame: Frame) -> bool:
    """A loop such as `p = p->next` adds fields without end, and loses nothing by being stopped."""
    if len(fields) > limits.FIELDS and len(set(fields)) == len(fields):
        frame.symbol.note_cut_short()
    return len(fields) > limits.FIELDS


def given_to(resolver: Resolver, local: Part, use: ir.Node | None) -> Iterator[Part]:
    """What a local may hold at a use in its own function, or at any time.

    It includes the local's `Decl` if the value that it starts with may still be there.
    """
    decl, frame, _ = local
    assert isinstance(decl, ir.Decl)
    body = frame.body
    stores = sorted(_written(local), key=lambda each: each[0].end)
    last = None
    if use and not any(isinstance(each, ir.Lambda) for each in body.ancestors(use)):
        around = set(body.ancestors(use))
        branch = partial(resolver.program.conditions.branch_at, frame.symbol.file)
        sure = (branch(decl.at), branch(use.at))
        earlier = (s for s, _ in reversed(stores) if s.end <= use.at and branch(s.at) in sure)
        last = next((s for s in earlier if _replaces(body, s, around)), None)
        # A store further down comes round again in a loop that doesn't set the local afresh.
        fresh = (last or decl).at
        end = max((e.end for e in around if type(e) is ir.Loop and e.at > fresh), default=use.at)
        stores = [s for s in stores if (last or decl).end <= s[0].end <= end]
    found = [*(value for _, value in stores), *written_indirectly(resolver, local)]
    if not last and (decl.value or resolver.is_parameter(decl, frame) or not found):
        yield local
    elif not last:
        yield from default_of(resolver, local)
    yield from found


def default_of(resolver: Resolver, variable: Part) -> Iterator[Part]:
    """What a part of an object holds that is declared with no value."""
    decl, frame, fields = variable
    if isinstance(decl, ir.Decl) and has_field(fields) and not decl.type.pointers:
        kinds = resolver.classes(decl.type.name, frame)
        yield from constructed(resolver, kinds, decl, frame, fields)


def _replaces(body: Body, store: ir.Assign, around: set[ir.Node]) -> bool:
    """Whether a store surely runs before a use that has these ancestors, and sets the whole."""
    block, target = body.parents.get(store), store.target
    while isinstance(target, ir.Member):
        target = target.base
    is_sure = isinstance(block, ir.Block) and block in around and not body.all(ir.Case)
    return is_sure and isinstance(target, ir.Name)


def written_indirectly(resolver: Resolver, local: Part) -> list[Part]:
    """What is stored in a local through references and pointers to it, here or in callees."""
    decl, frame, fields = local
    assert isinstance(decl, ir.Decl)
    # Reading every callee of every local would cost too much, so an out parameter is looked for
    # only where the local has no real value of its own, or where its address is taken.
    is_blank = not resolver.is_parameter(decl, frame) and (
        decl.value is None or _is_placeholder(decl.value)
    )
    is_open = is_blank or (not fields and frame.body.is_lent(decl))
    return _through_aliases(resolver, local) if is_open else []


def _through_aliases(resolver: Resolver, holder: Part) -> list[Part]:
    known = resolver.indirect_stores
    if holder not in known and resolver.budget.enter(holder.frame.symbol):
        known[holder] = []
        try:
            aliases = (
                a for each in _mentions(holder) for a in _bound(resolver, *each, holder.frame)
            )
            known[holder] = list(dict.fromkeys(v for a in aliases for v in _through(resolver, a)))
        finally:
            resolver.budget.leave()
    return known.get(holder, [])


def _through(resolver: Resolver, alias: Part) -> list[Part]:
    def stored(holder: Part) -> list[Part]:
        return [value for _, value in _written(holder)] + _through_aliases(resolver, holder)

    # Most callees store nothing, which is worked out once for all their calls.
    return stored(alias._replace(frame=resolver.frame(alias.frame.symbol))) and stored(alias)


def written_to_member(method: Frame, fields: Fields) -> Iterator[Part]:
    """What a method or a constructor stores in a part of its own object."""
    return (value for _, value in _written(Part(method.body.code.body, method, fields)))


def written_anywhere(resolver: Resolver, name: str, near: Symbol) -> Iterator[Part]:
    """What any related function stores in a global or a field of this name."""
    around = resolver.program.includes.around[near.file]
    users = resolver.program.mentions.of([name])
    users = [user for user in users if user.kind is FUNCTION and around & user.file.bit]
    for user in alternatives(near, users, limits.READERS):
        frame = resolver.frame(user)
        for store in (each for stores in frame.body.stores.values() for each in stores):
            target = store.target.base if isinstance(store.target, ir.Index) else store.target
            is_global = isinstance(target, ir.Name) and not frame.body.binding(target)
            if getattr(target, "id" if is_global else "field", None) == name:
                yield Part(store.value, frame)


def constructed(
    resolver: Resolver, kinds: Sequence[Symbol], made: ir.Node, frame: Frame, fields: Fields
) -> Iterator[Part]:
    """What a new object of one of these classes has in a field. `made` holds the arguments."""
    args = made.args if isinstance(made, ir.Call) else made.items if type(made) is ir.Items else ()
    field, names = fields[0], resolver.program.names
    if designated := [each for each in args if isinstance(each, ir.Assign)]:
        chosen = (e for e in designated if isinstance(e.target, ir.Name) and e.target.id == field)
        yield from (Part(each.value, frame, fields[1:]) for each in chosen)
        return
    for kind in kinds:
        members = fields_of(resolver, kind)
        makers = [m for m in names.members(kind, kind.name) if m.kind is FUNCTION]
        found: list[Part] = []
        if makers:
            site = made if isinstance(made, ir.Call) else frame.body.constructions.get(made)
            for maker in alternatives(frame.symbol, resolver.fitting(makers, len(args))):
                if site and not frame.is_inside(maker):
                    found += written_to_member(resolver.enter(maker, site, frame), fields)
        else:
            pairs = zip(members, args, strict=False)
            found += (Part(arg, frame, fields[1:]) for m, arg in pairs if m.name == field)
        for member in () if found else (m for m in members if m.name == field):
            inner = resolver.frame(member)
            found += [Part(inner.body.value, inner, fields[1:])] if inner.body.value else []
        yield from found


def fields_of(resolver: Resolver, kind: Symbol) -> list[Symbol]:
    """The variables that each object of a class has, in order."""
    members = (each for each in resolver.program.names.all_members(kind) if each.kind is VARIABLE)
    return [each for each in members if "static" not in each.definition.header.split()]


def field_of(resolver: Resolver, member: ir.Member, frame: Frame) -> str:
    """The name of a field, which a structured binding gives only by its position."""
    kinds = resolver.classes_of_value(member.base, frame) if member.field.isdigit() else ()
    found = (each for kind in kinds for each in fields_of(resolver, kind)[int(member.field) :])
    return next((each.name for each in found), member.field)


def _is_placeholder(value: ir.Node) -> bool:
    is_null = isinstance(value, ir.Name) and value.id in ("NULL", "nullptr")
    return is_null or isinstance(value, ir.Number | ir.Items)


def _mentions(holder: Part) -> Iterator[tuple[ir.Node, Fields]]:
    """Each largest expression that holds the part, with the part's fields within it.

    A holder is a local or, if it is a method's body, the method's object.
    """
    node, frame, fields = holder
    body = frame.body
    own = (
        body.uses(node) if isinstance(node, ir.Decl) else body.named(fields[0]) + body.named("this")
    )
    for use in own:
        whole: ir.Node = use
        rest = _within(use, holder)
        for parent in body.ancestors(use):
            if type(parent) not in _ACCESSES or _inside(parent) is not whole:
                break
            if (inner := _within(parent, holder)) is None:
                break
            whole, rest = parent, inner
        if rest is not None:
            yield whole, rest


def _written(holder: Part) -> Iterator[tuple[ir.Assign, Part]]:
    """Each store to the part, with its value. That of `x += y` is the store itself."""
    node, frame, fields = holder
    for name in [node.name] if isinstance(node, ir.Decl) else [fields[0], "this"]:
        for store in frame.body.stores.get(name, ()):
            rest = _within(store.target, holder)
            if rest is not None and (store.op == "=" or not rest):
                yield store, Part(store.value if store.op == "=" else store, frame, rest)


def _within(node: ir.Node, holder: Part) -> Fields | None:
    """The fields that lead from an expression to the holder's part, or None if it isn't there."""
    body, fields = holder.frame.body, holder.fields
    if isinstance(node, ir.Name):
        if isinstance(holder.node, ir.Decl):
            is_own = holder.node in body.binding(node) and not body.is_initialised_member(node)
            return fields if is_own else None
        is_member = not body.binding(node) or body.is_initialised_member(node)
        return fields if node.id == "this" else fields[1:] if is_member else None
    rest = _within(_inside(node), holder)
    match node:
        case ir.Member(field=field) if rest:
            return rest[1:] if rest[0] == field else None
        case ir.Index() | ir.Unary(op="*") if rest:
            return pointee(rest)
        case ir.Unary(op="&") if rest is not None:
            return element(rest)
    return rest if isinstance(node, ir.Cast) else None


def _inside(node: ir.Node) -> ir.Node:
    """The operand of a member access, a subscript, a unary operator or a cast."""
    inner = node.value if isinstance(node, ir.Cast) else node.children()[0]
    assert inner
    return inner


def _bound(resolver: Resolver, node: ir.Node, rest: Fields, frame: Frame) -> Iterator[Part]:
    """The reference, the pointer or the `this` that an expression is bound to."""
    parents = frame.body.parents
    parent = parents.get(node)
    if isinstance(parent, ir.Decl) and parent.value is node and _may_write(parent, node, rest):
        yield Part(parent, frame, rest)
    is_object = isinstance(parent, ir.Member) and bool(rest) and rest[0] != ELEMENT
    call = parents.get(parent) if parent and is_object else parent
    if not isinstance(call, ir.Call) or not (call.callee is parent or node in call.args):
        return
    for inner in resolver.entered(call, frame):
        if call.callee is parent:
            yield Part(inner.body.code.body, inner, rest)
            continue
        for param in inner.body.code.params[call.args.index(node) :][:1]:
            if inner.symbol.kind is MACRO or _may_write(param, node, rest):
                yield Part(param, inner, rest)


def _may_write(holder: ir.Decl, given: ir.Node, fields: Fields) -> bool:
    """Whether a store to this part of a local or a parameter changes what it was given."""
    given = without_casts(given)
    is_address = isinstance(given, ir.Unary) and given.op == "&"
    is_pointer = bool(holder.type.pointers or holder.dims or is_address)
    is_alias = "&" in holder.type.words or (is_pointer and bool(fields))
    return is_alias and "const" not in holder.type.words
