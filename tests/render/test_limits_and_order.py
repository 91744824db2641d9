import json

import hostile
import pytest
from msgspec.structs import replace

from cudascope.model.hazard import Confidence, Effect
from cudascope.render import words
from cudascope.render.ci import github, gitlab, sarif
from cudascope.render.ci.alerts import alerts, failing

MILDEST_FIRST = (None, *reversed(Effect))


@pytest.fixture
def found():
    return hostile.assessment("a.cu", MILDEST_FIRST)


def sarif_run(found):
    log, cut = sarif.render(found, alerts(found, Confidence.MEDIUM), lambda rule: [])
    return json.loads(log)["runs"][0], cut


def test_ci_formats_put_the_worst_first_and_drop_findings_without_effect(found):
    reported = alerts(found, Confidence.MEDIUM)
    levels = [line.split()[0] for line in github.render(found, reported).splitlines()]
    assert levels == ["::error", "::warning", "::notice", "::notice", "::warning"]
    severities = [issue["severity"] for issue in json.loads(gitlab.render(found, reported))]
    assert severities == ["critical", "major", "minor", "info"]
    run, _ = sarif_run(found)
    assert [result["level"] for result in run["results"]] == ["error", "warning", "note", "note"]


@pytest.mark.parametrize("threshold", Effect)
def test_the_gate_trips_on_its_effect_and_worse(found, threshold):
    tripped = failing(alerts(found, Confidence.MEDIUM), threshold)
    assert [finding.worst for finding in tripped] == list(Effect)[: threshold.rank + 1]


def test_unsure_findings_are_reported_only_on_request():
    found = hostile.assessment("a.cu")
    (cause,) = found.causes
    unsure = replace(cause.findings[0], confidence=Confidence.LOW)
    found = replace(found, causes=(replace(cause, findings=(unsure,)),))
    assert [len(alerts(found, level)) for level in Confidence] == [0, 0, 1]


def test_past_the_result_limit_the_worst_are_kept():
    run, cut = sarif_run(hostile.assessment("a.cu", [Effect.MANUAL] * 5002 + [Effect.WRONG]))
    assert (len(run["results"]), cut, run["properties"]["resultsCut"]) == (5000, 3, 3)
    assert run["results"][0]["level"] == "error"
    notice = run["invocations"][0]["toolExecutionNotifications"][0]
    assert "3 results" in notice["message"]["text"]


def test_past_the_size_limit_the_worst_are_kept(monkeypatch):
    monkeypatch.setattr(sarif, "MAX_COMPRESSED_BYTES", 4000)
    run, cut = sarif_run(hostile.assessment("a.cu", [Effect.MANUAL] * 500 + [Effect.WRONG]))
    assert 0 < cut == 501 - len(run["results"])
    assert run["results"][0]["level"] == "error"


def test_rounding_hides_nothing():
    assert [words.weeks(w) for w in (0, 0.01, 1.26, 9.96, 1234.5)] == [
        "0", "<0.1", "1.3", "10", "1,234",
    ]  # fmt: skip
    assert [words.percent(s) for s in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%", "<1%", "50%", ">99%", "100%",
    ]  # fmt: skip
