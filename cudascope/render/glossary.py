"""The terms that the outputs use, for `explain` and for the legends."""

from typing import NamedTuple

from cudascope.model.estimate import Basis
from cudascope.render.terminal.page import Page, Screen, Span
from cudascope.render.words import EFFECT_MEANINGS

RISK = (
    "Risk, from 0 to 100, is how much stands between a plain translation and a port that works. "
    "It is not a probability."
)
GPU_LINES = "GPU lines are device code, and host lines that mention CUDA."
BASIS_MEANINGS: dict[Basis, str] = {
    "fitted": "to the lines changed in measured ports",
    "anchored": "to how long real ports took",
    "assumed": "by judgement",
}
VERDICTS = {
    "translate": "routine edits are enough",
    "adapt": "it keeps its design, and needs fixes or retuning",
    "rewrite": "it needs a new design",
}


class Term(NamedTuple):
    """`parts` are the words that it is made of. Each of them, like `aliases`, finds the term."""

    text: str
    parts: dict[str, str]
    aliases: tuple[str, ...] = ()


TERMS = {
    "risk": Term(
        f"{RISK} Each root cause adds to it: a wrong one most, then a blocked one, and one of "
        "low confidence little. Hand-tuned shared memory and transfers add some. A kernel with one "
        "wrong root cause of high confidence scores 50, and so does a target with five kinds.",
        {},
    ),
    "weeks": Term(
        "The work of one engineer who knows the code and the target. Each estimate is a likely "
        "figure with an 80% range, which should hold four ports in five.",
        {
            "runs correctly": "the weeks until the port gives the right results",
            "tuned": "the weeks until it is also fast, which include those to run correctly",
            "from scratch": "the weeks if no port existed and no work were done",
        },
        ("engineer-weeks", "range", "correct"),
    ),
    "tied": Term(
        "A kernel is tied to NVIDIA's memory model if it is any of these. Such kernels can turn a "
        "translation into a rewrite. The JSON calls them `memory_model_bound`.",
        {
            "transfer-heavy": "its buffers are copied to or from the host (`staged` in the JSON)",
            "readback": "only a single value is copied back, and the host waits for it",
            "hand-tuned": "it works on tiles of shared memory that are sized for NVIDIA's hardware",
        },
        ("tied-kernels", "memory-model", "memory-model-bound", "staged", "hand-tuned-shared"),
    ),
    "effect": Term(
        "What the code at a finding does on one target. The worst comes first.",
        {str(effect): meaning for effect, meaning in EFFECT_MEANINGS.items()},
    ),
    "verdict": Term("What one kernel needs on one target.", VERDICTS),
    "root-cause": Term(
        "A set of findings that take one fix, such as all that rests on one constant. It is "
        "priced once, however many kernels reach it.",
        {"finding": "one line to change, with its effect on each target"},
    ),
    "confidence": Term(
        "How sure a finding is: high, medium or low. Low is for code that may never run, or that "
        "only sometimes goes wrong. By default, the gate and the counts leave it out.",
        {},
    ),
    "ledger": Term(
        "The rows that add up to an estimate. Each is a quantity from the code, times a rate in "
        "weeks that you can change. A rate has one of three bases.",
        {str(basis): meaning for basis, meaning in BASIS_MEANINGS.items()},
        ("rate", "basis"),
    ),
    "gpu-lines": Term(f"{GPU_LINES} They are the estimate's measure of size.", {}),
    "trial-kernel": Term(
        "The kernel to port first, to test the estimate. Record the time that it takes under "
        "`done` in the config, and the range narrows.",
        {},
        ("trial",),
    ),
    "blind-spot": Term(
        "Code that the scan couldn't read or follow, such as an absent include. Kernels and "
        "findings there may be missing from the figures. `cudascope scan -v` lists each one.",
        {},
    ),
}


def find_term(query: str) -> str | None:
    """The name of the term, however the query is capitalised, joined or pluralised."""
    for name, term in TERMS.items():
        if _normal(query) in map(_normal, (name, *term.parts, *term.aliases)):
            return name
    return None


def explain(name: str, screen: Screen) -> str:
    page = Page(screen)
    page.line(Span(name, "accent"))
    page.gap()
    page.paragraph(TERMS[name].text)
    if parts := TERMS[name].parts:
        page.gap()
        page.table([(Span(part, "bold"), meaning) for part, meaning in parts.items()], wrap=True)
    return str(page)


def _normal(word: str) -> str:
    return word.lower().replace("_", "-").replace(" ", "-").removesuffix("s")
