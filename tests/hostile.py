"""An assessment in which every name, path and message tries to be more than text."""

import networkx as nx
from msgspec.structs import replace

from cudascope.model.assessment import (
    Assessment,
    BlindSpot,
    Copy,
    Coverage,
    Finding,
    Kernel,
    RootCause,
    Share,
    Summary,
)
from cudascope.model.estimate import (
    Estimate,
    Folder,
    FromScratch,
    KernelEstimate,
    LedgerRow,
    Range,
    Uncertainty,
)
from cudascope.model.fix import Fix, PlacedEdit
from cudascope.model.hazard import Confidence, Effect, Rule, Verdict
from cudascope.model.location import Location, RelatedLocation
from cudascope.model.triage import BadSuppression, Changes, Entry, Triage

TEXTS = (
    "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e",
    "a\n::error::injected\n##[error]injected %0A",
    "::set-output name=a::b",
    '=HYPERLINK("x"),@SUM(1)',
    '"]; evil -> node [label="\\N\\',
    '"] --> evil["<img src=x onerror=alert(1)> #quot; %%{init}%%',
    "</script></data><script>alert(1)</script>&amp;]]>\x00",
    "| [link](javascript:x) ![image](x) `` ` *bold* _it_ \\| <b>b</b> @team",
    "`<b>` `a|b` `\\|<i>`` ` `x",
    "{0} table[i](0) [red]smem[tid]",
    "naïve 核 \U0001f600 \udcff",
)

RULE = Rule("ballot-truncated", "warp-mask", "A title", "An explanation.", Confidence.HIGH, (), ())


class _Fixes:
    def __init__(self, text):
        self._text = text

    def of(self, cause):
        return [Fix(cause=cause, target="hip", title=self._text, edits=(), review=self._text)]

    def placed(self, fix):
        return [PlacedEdit(Location(self._text, 1, 1, 1, 1), self._text.replace("\n", " "))]


class _Evidence:
    def __init__(self, text):
        self._text = text

    def graph(self, kernel=None):
        graph = nx.DiGraph()
        for node, kind in ((self._text, "kernel"), ("helper", "function")):
            graph.add_node(node, kind=kind, label=self._text, file=self._text, line=1, hazards="")
        graph.add_edge(self._text, "helper", kind="calls")
        return graph

    def chain(self, kernel, finding):
        return (
            RelatedLocation(Location(self._text, 1), self._text),
            RelatedLocation(finding.location, self._text),
        )

    def lines(self, file):
        return (self._text,) * 3


def assessment(text, effects=(Effect.WRONG,)):
    """It has one kernel, and one root cause for each of the effects."""
    at = Location(text, 2, 1, 2, 2)
    kernel = Kernel(
        id=text,
        name=text,
        location=Location(text, 1),
        lines=3,
        condition=text,
        transfer="staged",
        launches=(at,),
        copies=(Copy(at, text, to_device=True, scalar=False),),
    )
    finding = Finding(
        rule=RULE.id,
        category=RULE.category,
        location=at,
        message=text,
        confidence=Confidence.HIGH,
        verdicts={},
        related=(RelatedLocation(Location(text, 3), text),),
        kernels=(text,),
        option=text,
    )
    findings = tuple(
        replace(finding, verdicts={"hip": Verdict(effect, text)}, cause=str(i), fingerprint=str(i))
        for i, effect in enumerate(effects)
    )
    causes = tuple(
        RootCause(
            id=one.cause,
            rule=RULE.id,
            category=RULE.category,
            subject=text,
            findings=(one,),
            kernels=(text,),
            effects=one.effects,
            confidence=Confidence.HIGH,
        )
        for one in findings
    )
    weeks = Range(0.5, 1.0, 2.0)
    row = LedgerRow(
        item=text, stage="correct", count=1, weeks=1.0, basis="assumed", rate="r", quantity=1.0
    )
    estimate = Estimate(
        target="hip",
        title="HIP",
        risk=50,
        changed_lines=1.0,
        correct=weeks,
        tuned=weeks,
        memory_model_bound=weeks,
        from_scratch=FromScratch(correct=weeks, tuned=weeks),
        uncertainty=Uncertainty(factor=2.0, from_data=1.0, assumed=2.0),
        folders=tuple(Folder(folder=f"{n}/{text}", kernels=1, weeks=0.5) for n in "ab"),
        ledger=(replace(row, kernels=(text,)),),
        rates=(),
        kernels={text: KernelEstimate(weeks=1.0, risk=50, verdict="adapt", notes=(text,))},
        notes=(text,),
    )
    none, one = Share(0, 0.0), Share(1, 1.0)
    spots = (BlindSpot("skipped", text, 0, text),)
    fixed = (Entry(text, text, text, "0", code=text),)
    return Assessment(
        name=text,
        prefix="",
        summary=Summary(1, one, none, none, one),
        kernels=(kernel,),
        findings=findings,
        causes=causes,
        libraries=(),
        coverage=Coverage(files=1, lines=3, scope=text, blind_spots=spots, notes=(text,)),
        sizes=(),
        rules={RULE.id: RULE},
        evidence=_Evidence(text),
        fixes=_Fixes(text),
        estimates={"hip": estimate},
        triage=Triage(
            bad_suppressions=(BadSuppression(at, "unknown", text),),
            changes=Changes(known=0, fixed=fixed, weeks_before={"hip": 0.75}),
        ),
    )
