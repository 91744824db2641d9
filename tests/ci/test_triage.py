"""Fingerprints, baselines and suppressions, on findings placed by the test.

In these sources `@` marks a finding on the word after it, and `!` one that must be shown.
"""

import json
import re

import pytest
from hostile import RULE

from cudascope.assess.triage.baseline import read_baseline
from cudascope.assess.triage.fingerprints import statements
from cudascope.assess.triage.sorting import triage
from cudascope.frontend.lines import line_starts
from cudascope.model.assessment import Finding
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Effect, Hazard, Verdict
from cudascope.model.location import Location, Span
from cudascope.model.triage import Baseline, Entry, Extent


def judge(
    marked, baseline=None, file="a.cu", symbol="f", prefix="", hazards=(), effect=Effect.SLOW
):
    findings, comments, wanted, lines = [], [], [], []
    for number, text in enumerate(marked.split("\n"), 1):
        for earlier, mark in enumerate(re.finditer(r"[@!](\w+)", text)):
            column = mark.start() + 1 - earlier
            at = Location(file, number, column, number, column + len(mark[1]))
            wanted += [at] if mark[0][0] == "!" else []
            findings.append(
                Finding(
                    rule=RULE.id,
                    category=RULE.category,
                    location=at,
                    message="",
                    confidence=RULE.confidence,
                    verdicts={"hip": Verdict(effect)},
                    symbol=symbol,
                )
            )
        lines.append(re.sub("[@!]", "", text))
        if comment := re.search(r"(//|/\*|#) *cudascope:.*", lines[-1]):
            comments.append((Location(file, number, comment.start() + 1, number), comment[0]))
    text, places = "\n".join(lines), [finding.location for finding in findings]
    shown, _, report = triage(
        findings,
        statements(file, text, line_starts(text), places) if findings else [],
        comments=comments,
        hazards=hazards,
        rules={RULE.id: RULE},
        lines=lambda _: lines,
        extent=Extent(folder=prefix, read=frozenset({file})),
        baseline=baseline,
    )
    assert [finding.location for finding in shown] == wanted
    return shown, report


def accept(marked, **options):
    return Baseline(judge(marked.replace("@", "!"), **options)[1].entries)


OLD = """\
#define WIDTH @32
void f() {
    if (a > 0) lane = tid % @32;
    for (int d = @16; d; d /= 2) sum(d);
    unsigned votes = @ballot(first, second);
}"""


@pytest.mark.parametrize(
    "new",
    [
        "\n\n// moved; down {\n" + OLD,
        OLD.replace("    ", "\t").replace(" = ", "="),
        OLD.replace("WIDTH ", "WIDTH \\\n    "),
        OLD.replace("lane = tid % @32;", "{\n lane = tid\n % @32;\n }"),
        OLD.replace("votes =", "votes = // why; really\n").replace(", ", ", /* } */\n"),
        OLD.replace("    unsigned", "#pragma once\n    unsigned"),
        OLD.replace("sum(d);", "{ sum(d); more(); }"),
        OLD.replace(";\n", "; ").replace("{\n", "{"),
    ],
)
def test_moving_and_reformatting_keep_fingerprints(new):
    _, report = judge(new, accept(OLD))
    assert (report.changes.known, report.changes.fixed) == (4, ())
    before, after = (judge(text.replace("@", "!"))[0] for text in (OLD, new))
    assert [f.fingerprint for f in before] == [f.fingerprint for f in after]


def test_wrapping_a_line_may_split_its_finding_in_two():
    old = accept("tile<@32> warp = partition<32>(block);")
    assert judge("tile<@32> warp =\n    partition<@32>(block);", old)[1].changes.known == 2


def test_a_long_string_may_be_split():
    old = accept('log("failed (%s); going on", @describe(status));')
    assert judge('log("failed (%s); "\n"going on", @describe(status));', old)[1].changes.known == 1


def test_python_may_be_rewrapped():
    old = accept("v = cuda.@ballot_sync(m, 'a')", file="a.py")
    _, report = judge('v = cuda.@ballot_sync(\n    m,\n    "a",\n)', old, file="a.py")
    assert report.changes.known == 1


@pytest.mark.parametrize(
    "new",
    [
        "first(); x = @32; second(); x = !32;",
        "zeroth(); x = !32; first(); x = @32; second();",
    ],
)
def test_a_second_copy_is_the_new_one(new):
    judge(new, accept("first(); x = @32; second();"))
    shown, _ = judge(new.replace("@", "!"))
    assert len({finding.fingerprint for finding in shown}) == 2


def test_a_finding_that_gets_worse_is_new():
    assert judge("x = !32;", accept("x = @32;"), effect=Effect.WRONG)[1].changes.fixed == ()
    assert judge("x = @32;", accept("x = @32;"), effect=None)[1].changes.known == 1


def test_one_fix_does_not_pay_for_another_hazard():
    _, report = judge("warp = tid / !32;", accept("lane = tid % @32;"))
    assert [entry.code for entry in report.changes.fixed] == ["lane = tid % 32"]


@pytest.mark.parametrize("moved", [{"file": "src/b.cu"}, {"symbol": "g"}])
def test_code_may_move_to_another_file_or_function(moved):
    assert judge(OLD, accept(OLD), **moved)[1].changes.known == 4


def test_a_subfolder_scan_does_not_call_the_rest_fixed():
    assert judge("", accept(OLD, file="lib/a.cu"), prefix="src/")[1].changes.fixed == ()


def test_a_suppressed_finding_is_neither_fixed_nor_baselined():
    _, report = judge("x = @32; // cudascope: ignore[warp-mask] fine", accept("x = @32;"))
    assert (report.suppressed, report.changes.fixed, report.entries) == (1, (), ())


@pytest.mark.parametrize(
    "source",
    [
        "a = !1;\nb = @2; // IGNORE\nc = !3;",
        "a = !1;\n// IGNORE\n// and why\n\nb = @2;\nc = !3;",
        "/* IGNORE */ b = @2;\nc = !3;",
        "// IGNORE\nb = f(one,\n      @2);\nc = !3;",
        "// IGNORE\nb =\n    @2;\nc = !3;",
        "a = !1;\nb = @f(one,\n       two);  // IGNORE\nc = !3;",
        "// IGNORE\nif (@a) {\n    c = !3;\n}",
        '// IGNORE\nb = @f("(");\nc = !3;',
        "#define A @32 // IGNORE\n#define B !32",
        "a = @1;\n// cudascope: ignore-file[warp-mask] generated\nb = @2;\nc = @3;",
    ],
)
def test_what_a_suppression_covers(source):
    _, report = judge(source.replace("IGNORE", "cudascope: ignore[ballot-truncated] a reason"))
    assert report.bad_suppressions == ()


@pytest.mark.parametrize("file", ["a.py", "CMakeLists.txt", "Makefile"])
def test_the_hash_form(file):
    source = "a = n // @2  # IGNORE\nb = !1\n# IGNORE\nf(\n  @x,\n)\nc = !3"
    _, report = judge(source.replace("IGNORE", "cudascope: ignore[warp-mask]"), file=file)
    assert report.suppressed == 2


@pytest.mark.parametrize(
    ("comment", "kind", "says"),
    [
        ("ignore[texture] old", "stale", "`texture`"),
        ("ignore[balot-truncated]", "unknown", "Did you mean `ballot-truncated`?"),
        ("ignroe[warp-mask]", "malformed", "ignore[rule-or-category]"),
        ("ignore", "malformed", "ignore[rule-or-category]"),
        ("ignore[warp-mask", "malformed", "ignore[rule-or-category]"),
        ("disable", "malformed", "ignore[rule-or-category]"),
    ],
)
def test_bad_suppressions_hide_nothing_and_are_reported(comment, kind, says):
    (bad,) = judge(f"x = !32; // cudascope: {comment}")[1].bad_suppressions
    assert (bad.kind, bad.location.line) == (kind, 1)
    assert says in bad.message


def test_prose_is_no_suppression():
    assert judge("// cudascope: the analyzer that we run")[1].bad_suppressions == ()


def test_a_suppression_for_another_target_is_not_stale():
    hazard = Hazard(RULE.id, Location("a.cu", 1), Span(0, 0, False), "", frozenset())
    _, report = judge("x = 32; // cudascope: ignore[warp-mask]", hazards=[hazard])
    assert report.bad_suppressions == ()


VERSION_1 = """\
{
  "baseline_version": 1,
  "weeks": {"hip": 1.5},
  "findings": [
    {"file": "a.cu", "symbol": "f", "rule": "ballot-truncated", "hash": "bd4940c9bfec131b"}
  ]
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_version_1_baseline_still_matches(tmp_path, encoding, newline):
    """Users' baselines hold this hash, so it must never change."""
    path = tmp_path / "baseline.json"
    path.write_text(VERSION_1, encoding=encoding, newline=newline)
    baseline = read_baseline(path)
    assert baseline == Baseline((Entry("a.cu", "f", RULE.id, "bd4940c9bfec131b"),), {"hip": 1.5})
    assert judge("lane = tid % @32;", baseline)[1].changes.known == 1


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("{\n<<<<<<< HEAD\n", "merge-conflict"),
        ('{"schema_version": 1, "findings": []}', "not a baseline"),
        (json.dumps({"baseline_version": 2}), "version 2"),
        (json.dumps({"baseline_version": 1, "findings": [{"file": 1}]}), r"findings\[0\].file"),
        ('{"baseline_version": 1, "findings": [], "weeks": {"hip": NaN}}', "weeks"),
    ],
    ids=range(7),
)
def test_a_bad_baseline_is_named(tmp_path, content, says):
    path = tmp_path / "known.json"
    path.write_text(content)
    with pytest.raises(CudascopeError, match=f"known.json.*{says}"):
        read_baseline(path)
