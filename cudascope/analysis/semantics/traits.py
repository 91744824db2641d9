"""The types that a template's arguments choose: `Traits<T>::type` and `std::conditional`."""

from collections.abc import Hashable, Iterator

from cudascope.analysis.semantics.constants import Values
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import ALIAS, TYPE
from cudascope.program.walks import alternatives


class Traits:
    def __init__(self, resolver: Resolver, values: Values) -> None:
        self._resolver = resolver
        self._values = values

    def aliases(self, name: ir.Name, frame: Frame, merge_callers: bool) -> Iterator[Frame]:
        """The aliases that a name means, if its class has arguments or is a template's own."""
        resolver, owner = self._resolver, name.owner
        if not owner or name.args or not (owner.args or resolver.resolve(owner, frame).locals):
            return
        for written, scope in resolver.type_names(owner, frame, merge_callers):
            kinds = [each for each in resolver.resolve(written, scope).symbols if each.kind is TYPE]
            forms = [resolver.inside(k, written, scope) for k in alternatives(frame.symbol, kinds)]
            fits = {form: self._fits(form) for form in forms}
            exact = [form for form in forms if fits[form]]
            for form in exact or (form for form in forms if fits[form] is None):
                members = resolver.program.names.members(form.symbol, name.id)
                for member in (each for each in members if each.kind is ALIAS):
                    yield (
                        resolver.enter(member, name, form) if form.site else resolver.frame(member)
                    )

    def _fits(self, form: Frame) -> bool | None:
        """Whether a specialisation is for these arguments. None if that isn't known."""
        code, site, caller = form.body.code, form.site, form.caller
        if not code.specialised or not caller or not isinstance(site, ir.Name):
            return None
        free = {param.name for param in code.template}
        verdicts: set[bool | None] = {True if len(site.args) == len(code.specialised) else None}
        for given, own in zip(site.args, code.specialised, strict=False):
            if isinstance(own, ir.Name) and own.qualified in free:
                free.remove(own.id)
            else:
                is_open = any(form.body.binding(n) for n in ir.walk(own) if type(n) is ir.Name)
                keys = (self._key(given, caller), None if is_open else self._key(own, form))
                verdicts.add(None if None in keys else keys[0] == keys[1])
        return False if False in verdicts else None if None in verdicts else True

    def _key(self, argument: ir.Node, frame: Frame) -> Hashable:
        """What tells a template's argument from another, or None if that isn't known."""
        name = argument.name if isinstance(argument, ir.Type) else argument
        value = self._values.exact(name, frame)
        if value is not None or not isinstance(name, ir.Name):
            return value
        *_, (last, scope) = self._resolver.type_names(name, frame)
        is_open = last.args or last.owner or self._resolver.resolve(last, scope).locals
        return None if is_open else (last.id, getattr(argument, "pointers", 0))

    def conditional(
        self, name: ir.Name, frame: Frame, merge_callers: bool
    ) -> list[tuple[ir.Node, ConfigSet]]:
        """The types that `std::conditional` picks, if its test is known."""
        template = name.owner if name.id == "type" and name.owner else name
        if template.id not in ("conditional", "conditional_t") or len(template.args) != 3:
            return []
        test, then, otherwise = template.args
        if (is_same := self._is_same(test, frame)) is not None:
            return [(then if is_same else otherwise, self._resolver.program.conditions.everywhere)]
        outcomes = self._values.of(test, frame, merge_callers)
        picked = [(then if value else otherwise, mask) for value, mask in outcomes.items()]
        return [] if None in outcomes else picked

    def _is_same(self, test: ir.Node, frame: Frame) -> bool | None:
        """What a `std::is_same` gives, or None for any other test and where that isn't known."""
        name = test.name if isinstance(test, ir.Type) else test
        if not isinstance(name, ir.Name):
            return None
        trait = name.owner if name.id == "value" and name.owner else name
        if trait.id not in ("is_same", "is_same_v"):
            return None
        keys = [self._key(each, frame) for each in trait.args]
        return None if len(keys) != 2 or None in keys else keys[0] == keys[1]
