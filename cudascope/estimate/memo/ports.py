"""The ports that a choice of target needs, to serve all of the hardware."""

from collections.abc import Iterable, Mapping

from cudascope.model.decision_memo import STAY, Answers, Port
from cudascope.model.estimate import Estimate, Range

VENDORS = {
    "nvidia": "NVIDIA", "amd": "AMD", "intel": "Intel", "apple": "Apple",
    "browser": "browsers", "any": "any GPU",
}  # fmt: skip


def beside_apple(answers: Answers) -> list[str]:
    """The other vendors, where Apple is one of several."""
    others = [name for name in answers.hardware if name in ("nvidia", "amd", "intel")]
    return others if "apple" in answers.hardware else []


def families(target: str, answers: Answers) -> tuple[str, ...]:
    """Metal serves Apple alone, so AMD or Intel beside it takes a port of its own."""
    others = beside_apple(answers) if target == "metal" else []
    beside = ("sycl",) if "intel" in others else ("hip",) if "amd" in others else ()
    return () if target == STAY else (target, *beside)


def ports(target: str, by_family: Mapping[str, Estimate], answers: Answers) -> tuple[Port, ...]:
    priced = ((family, by_family[family]) for family in families(target, answers))
    found = [
        Port(target=family, title=e.title, correct=e.correct, tuned=e.tuned, risk=e.risk)
        for family, e in priced
    ]
    if target == "vulkan" and (others := beside_apple(answers)):
        layer = by_family[target]
        again = len(others) * (layer.tuned.likely - layer.correct.likely)
        factor, names = layer.uncertainty.factor, " and ".join(VENDORS[name] for name in others)
        tuned = Range(again / factor, again, again * factor)
        title = f"Tuning it again for {names}"
        found.append(Port(target=target, title=title, correct=total(()), tuned=tuned, risk=0))
    return tuple(found)


def total(spans: Iterable[Range]) -> Range:
    """The ends add up too, since one team's pace moves all of its ports together."""
    low = likely = high = 0.0
    for span in spans:
        low, likely, high = low + span.low, likely + span.likely, high + span.high
    return Range(low, likely, high)
