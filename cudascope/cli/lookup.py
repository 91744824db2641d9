"""Kernels, rules and advice, found by the names that a user types."""

from collections.abc import Callable, Sequence

from cudascope.model.assessment import Assessment, Kernel
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import CATEGORIES, Rule
from cudascope.model.suggestions import suggest
from cudascope.render.glossary import TERMS
from cudascope.render.rule_help import Advice


def find_kernels(assessment: Assessment, query: str) -> list[Kernel]:
    """The kernel with this id, else all with this name, qualified name, `file:line` or file."""
    for matches in (
        lambda kernel: kernel.id == query,
        lambda kernel: kernel.name == query or kernel.id.endswith((f"::{query}", f"/{query}")),
        lambda kernel: query in (str(kernel.location), kernel.location.file),
    ):
        if found := list(filter(matches, assessment.kernels)):
            return found
    names = sorted({kernel.name for kernel in assessment.kernels})
    hint = suggest(query, names, "`cudascope kernels` lists them.")
    if any(part.kernels for part in assessment.coverage.left_out):
        hint += " Some kernels are outside the counted scope; see --all and --entry."
    raise CudascopeError(f"no counted kernel is named `{query}`", hint)


def find_rules(query: str) -> list[Rule]:
    """The rule with this id, else the rules of this category."""
    from cudascope.rules import RULES

    if query in RULES:
        return [RULES[query]]
    if found := [rule for _, rule in sorted(RULES.items()) if rule.category == query]:
        return found
    hint = suggest(query, (*RULES, *CATEGORIES, *TERMS), "`cudascope rules` lists them.")
    if holding := [f"`{name}`" for name in sorted(RULES) if query.lower() in name.split("-")]:
        hint = f"Did you mean {' or '.join(holding)}?"
    raise CudascopeError(f"`{query}` is no rule or category", hint)


def advice_for(names: Sequence[str]) -> Callable[[str], list[Advice]]:
    """Gives these targets' advice on a rule, by its id."""
    from cudascope.targets import load_targets

    targets = load_targets(names)

    def advice(rule: str) -> list[Advice]:
        return [
            Advice(target.name, case.effect, case.fix, case.when, case.verified)
            for target in targets
            for case in target.advice(rule)
        ]

    return advice
