"""Prices each root cause once, however many kernels reach it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudascope.estimate.charges import Charge, Heading, Phase, diminish, literal
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Cause
from cudascope.model.hazard import Effect, Rule

#: The second cause of one rule costs 62% of the first, and the tenth 20%.
LEARNING = 0.7
#: Each further place in one cause adds less than the one before.
_PLACES = 0.25
#: A rule's dearest causes have a ledger row each. The others share one.
_OWN_ROWS = 5
#: Retuning these is priced from each kernel's profile, because not every target has them `slow`.
IN_PROFILE = frozenset({"shared-memory", "staged-copy"})
#: Retuning these has a rate of its own, whatever their effect.
PIPELINES = ("tensor-core", "async-copy")
_RATES = {effect: f"fix.{effect}" for effect in Effect}


def fixes(causes: Sequence[Cause], rates: Rates, rules: Mapping[str, Rule]) -> Iterator[Charge]:
    by_rule: dict[str, list[Cause]] = defaultdict(list)
    for cause in causes:
        if cause.first.rule != "library-call":
            by_rule[cause.first.rule].append(cause)
    for rule, group in by_rule.items():
        yield from _price(rules[rule], group, rates, (Effect.WRONG, Effect.BLOCKED, Effect.MANUAL))
        if rule in IN_PROFILE:
            group = [cause for cause in group if not cause.kernels]
        if rules[rule].category not in PIPELINES:
            yield from _price(rules[rule], group, rates, (Effect.SLOW,))


def _price(
    rule: Rule, causes: Sequence[Cause], rates: Rates, effects: Sequence[Effect]
) -> list[Charge]:
    weight = rates.weight(rule.id, rule.category)
    prices = {effect: rates.shipped(_RATES[effect]) for effect in effects}
    item = literal(rule.title) + ": {n} more root cause{s}"
    is_tuning = Effect.SLOW in effects
    phase: Phase = "tune" if is_tuning else "device"
    shared = {e: Heading(item, _RATES[e], phase, topic=rule.id) for e in effects}
    charges, values, subjects = [], [], {}
    for cause in causes:
        dearest, most = None, -1.0
        for effect, belief in cause.beliefs.items():
            if effect in prices and belief * prices[effect] > most:
                dearest, most = effect, belief * prices[effect]
        if dearest is None:
            continue
        left = cause.live if is_tuning else cause.left
        if not left.share:
            continue
        quantity = left.share * weight * cause.beliefs[dearest] * len(cause.locations) ** _PLACES
        key, heading = cause.first.cause, shared[dearest]
        charge = Charge(heading, quantity, cause.locations, left.kernels, cause.option, 1, key)
        charge.is_fault = cause.breaks and not is_tuning
        charges.append(charge)
        values.append(prices[dearest])
        subjects[key] = cause.first.subject
    charges = diminish(charges, values, LEARNING)
    for charge in charges[: _OWN_ROWS + (len(charges) == _OWN_ROWS + 1)]:
        subject = subjects[charge.cause]
        title = literal(f"{rule.title}: {_quoted(subject)}" if subject else rule.title)
        charge.heading = replace(charge.heading, item=title, cause=charge.cause)
        charge.count = len(charge.locations)
    return charges


def _quoted(subject: str) -> str:
    """A subject is a name from the source, or else a few words."""
    return subject if " " in subject or "`" in subject else f"`{subject}`"
