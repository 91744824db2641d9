"""A target on one kind of hardware."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from cudascope.model.assessment import Replacement
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Facts, Verdict
from cudascope.targets.advice import Advice, describe
from cudascope.targets.cases import edges_of, fill, keys_of, matches
from cudascope.targets.catalog import LIBRARIES, ApiName, lookup
from cudascope.targets.macros import Platform
from cudascope.targets.packages import PACKAGE_FACTS, counterpart
from cudascope.targets.replacements import Replacements
from cudascope.targets.schema import Case, Limits, Macros, TargetFile

#: Facts that `judge` takes from the catalog.
NAME_FACTS = frozenset({"status", "replacement", "version", "translation", "kind"})
LIBRARY_FACTS = frozenset({"library_title", "library_status", "library_replacement"})

_NO_EFFECT = Verdict(None)


class Target(Platform):
    """`name` is its key in results, `family` its data file's name, and `hardware` the variant.

    `chip` is the processor whose macro is defined, where the variant has several.
    """

    def __init__(
        self, name: str, family: str, hardware: str, layers: Sequence[TargetFile], chip: str = ""
    ) -> None:
        file = layers[0]
        variant = file.hardware[hardware]
        own = [Macros(device=(f"__{chip}__",), values={"*": 1})] if chip else []
        super().__init__(name, [*own, variant.macros, *(layer.macros for layer in layers)])
        self.chip = chip
        self.family = family
        self.hardware = hardware
        #: The language or API alone, and with the hardware.
        self.short_title = file.title
        self.title = f"{file.title} ({variant.title})"
        #: Every hardware that the family has, the default first.
        self.hardware_names = tuple(file.hardware)
        self.limits = _limits(file, hardware)
        self._files = tuple(layers)
        self._device = _device_facts(file, hardware)
        self._rules: dict[str, tuple[Case, ...]] = {}
        for layer in layers:
            for rule, cases in layer.rules.items():
                self._rules[rule] = self._rules.get(rule, ()) + cases
        self._verdicts: dict[object, Verdict] = {}

    def __repr__(self) -> str:
        return f"<Target {self.family}:{self.chip or self.hardware}>"

    def renamed(self, name: str) -> "Target":
        return Target(name, self.family, self.hardware, self._files, self.chip)

    @property
    def rule_ids(self) -> frozenset[str]:
        return frozenset(self._rules)

    def judge(self, rule_id: str, facts: Facts) -> Verdict:
        """What a hazard does here. Facts about its `name` and `library` come from the catalog."""
        key = (rule_id, *map(facts.get, self._asked.get(rule_id, ())))
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = self._verdicts[key] = self._judge(rule_id, facts)
        return verdict

    def advice(self, rule_id: str) -> tuple[Advice, ...]:
        """Every case of a rule, on all of the family's hardware."""
        names = dict.fromkeys((self.hardware, *self.hardware_names))
        devices = {name: _device_facts(self._files[0], name) for name in names}
        return describe(self._cases(rule_id), devices)

    def replacement(self, name: ApiName) -> Replacement:
        return self._replacements.of_name(name)[0]

    def is_left(self, name: ApiName) -> bool:
        """Whether the target has the name under another, which its translator doesn't put in."""
        found, translation = self._replacements.of_name(name)
        return found.status == "available" and translation == "none"

    def is_gap(self, name: str) -> bool:
        """Whether a library's name is left over once the rest has moved to its counterpart."""
        return (api := lookup(name)) is not None and self._replacements.is_gap(api)

    def library(self, library: str) -> Replacement:
        return self._replacements.of_library(library)

    @cached_property
    def _replacements(self) -> Replacements:
        return Replacements(self._files)

    def _cases(self, rule_id: str) -> tuple[Case, ...]:
        if rule_id not in self._rules:
            raise KeyError(f"{self.family}.toml has no entry for the rule {rule_id}")
        return self._rules[rule_id]

    @cached_property
    def _asked(self) -> dict[str, set[str]]:
        """By rule, the facts that its verdict rests on."""
        return {
            rule: {key for case in cases for key in (*keys_of(case), *edges_of(case))}
            | ({"name", "library"} if rule in self._ask_catalog else set())
            | ({"package"} if any(keys_of(case) & PACKAGE_FACTS for case in cases) else set())
            for rule, cases in self._rules.items()
        }

    @cached_property
    def _ask_catalog(self) -> set[str]:
        """The rules that test or quote a fact from it."""
        wanted = NAME_FACTS | LIBRARY_FACTS
        return {r for r, cases in self._rules.items() if any(keys_of(c) & wanted for c in cases)}

    def _judge(self, rule_id: str, facts: Facts) -> Verdict:
        cases, known = self._cases(rule_id), {**facts, **self._device}
        unverified = set(self.limits.unverified)
        if rule_id in self._ask_catalog:
            unverified |= self._add_catalog_facts(known)
        if "package" in facts:
            found = counterpart(str(facts["package"]), self.family)
            known.update(package_status=found.status, package_advice=found.advice)
            if not found.verified:
                unverified |= PACKAGE_FACTS
        for case in cases:
            if matches(case, known):
                verified = case.verified and not keys_of(case) & unverified
                return Verdict(case.effect, fill(case.fix, known), verified, case.routine)
        return _NO_EFFECT

    def _add_catalog_facts(self, facts: dict[str, str | int | bool]) -> frozenset[str]:
        """Returns the keys of those that are unverified."""
        unverified: frozenset[str] = frozenset()
        library = str(facts.get("library", ""))
        if name := str(facts.get("name", "")):
            api = lookup(name) or ApiName(name, library)
            library = library or api.library
            found, translation = self._replacements.of_name(api)
            facts.update(status=found.status, replacement=found.name, version=found.version)
            facts.update(translation=translation, kind=api.kind)
            if not found.verified:
                unverified |= NAME_FACTS
        if library:
            found = self.library(library)
            facts["library_title"] = LIBRARIES.get(library, library)
            facts.update(library_status=found.status, library_replacement=found.name)
            if not found.verified:
                unverified |= LIBRARY_FACTS
        return unverified


def _limits(file: TargetFile, hardware: str) -> Limits:
    try:
        return msgspec.convert(file.limits | file.hardware[hardware].limits, Limits)
    except msgspec.ValidationError as error:
        raise CudascopeError(f"bad limits for {file.title} on {hardware}: {error}") from error


def _device_facts(file: TargetFile, hardware: str) -> Facts:
    facts = msgspec.structs.asdict(_limits(file, hardware))
    del facts["unverified"]
    return {**facts, "hardware": hardware, "target": file.title}
