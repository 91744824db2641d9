"""The shipped rates are what the committed tables give, and the fit is honest."""

import tomllib

import numpy as np
import pytest
from commandline import DEMO, project

import cudascope
from benchmarks.calibration import agents, figures, fit, fit_lines, fit_weeks, measure, tables
from cudascope.estimate.lines import MEASURES
from cudascope.estimate.rates import flatten, load_rates
from cudascope.model.hazard import CATEGORIES
from cudascope.rules import RULES
from cudascope.targets import LIBRARIES, TARGET_NAMES


@pytest.fixture(scope="module")
def fitted():
    return {target: fit_lines.fit(rows) for target, rows in fit.benchmarks_by_target().items()}


@pytest.fixture(scope="module")
def projects():
    return tables.read(tables.PROJECTS)


def test_the_shipped_rates_are_not_stale(fitted, projects):
    refitted = fit.rates_file(fitted, fit_weeks.anchor(projects, fitted), projects)
    new, old = (dict(flatten(tomllib.loads(text))) for text in (refitted, fit.RATES.read_text()))
    assert old.pop("ports") == new.pop("ports"), "run `make fit`"
    assert old == pytest.approx(new, rel=0.02, abs=0.002), "run `make fit`"


def test_the_manual_is_not_stale():
    shipped = [load_rates(target, {}) for target in TARGET_NAMES]
    manual = fit.MANUAL.read_text(encoding="utf-8")
    for table in (figures.rates(shipped), figures.line_weights(shipped), figures.rate_meanings()):
        assert table in manual, "run `make fit`"


def test_weeks_are_within_a_factor_of_two_for_projects_left_out(fitted, projects):
    held_out = zip(projects, fit_weeks.leave_one_out(projects, fitted), strict=True)
    pairs = [(weeks, float(row["weeks"])) for row, (_, weeks) in held_out if row["weeks"]]
    assert figures.factor_error(*np.array(pairs).T) <= 2


def test_lines_are_close_for_projects_left_out(fitted, projects):
    errors = figures.line_errors(projects, fit_weeks.leave_one_out(projects, fitted))
    assert np.median(errors) <= 1.6
    assert errors.max() <= 4


def test_faults_raise_the_lines_of_a_hip_port(fitted):
    assert fitted["hip"]["fault"] > 0.3


def test_the_check_on_agents_hours_would_find_a_law_and_keeps_each_port_out():
    sizes = np.geomspace(100, 100_000, 20)
    hours = (sizes + 1) ** 0.5
    assert agents.held_out(sizes, hours) == pytest.approx(hours)
    assert agents.held_out(sizes, np.append(hours[:-1], 1e6))[-1] == pytest.approx(hours[-1])


@pytest.mark.parametrize("target", ["hip", "sycl", "metal", "openmp"])
def test_the_fit_predicts_what_the_product_does(fitted, projects, scan, target):
    sources = {path.name: path.read_text() for path in DEMO.glob("[si]*/**/*.cu*")}
    # Twice over, for near-identical kernels and the size of an application.
    twice = {f"{copy}/{name}": text for name, text in sources.items() for copy in "ab"}
    found = scan(twice, targets=[target])
    row = measure.counts(found, target) | {"target": target}
    assert float(row["repeated.kernel"]) and fit_lines.share(row)
    predicted = fit_weeks.predict(row, fitted, fit_weeks.anchor(projects, fitted))
    estimate = found.estimates[target]
    assert predicted == pytest.approx((estimate.changed_lines, estimate.correct.likely), rel=0.02)


def test_no_fold_learns_from_the_family_that_it_predicts():
    rows = fit.benchmarks_by_target()["sycl"]

    def learn(train, test):
        assert not {row["family"] for row in train} & {row["family"] for row in test}
        return np.ones(len(test))

    assert fit_lines.cross_validate(rows, learn).all()


def test_a_project_s_own_outcome_does_not_move_its_prediction(fitted, projects):
    wrong = {"weeks": "500", "lines_added": "90000"}
    changed = [row | wrong if row["name"] == "OpenSplat" else row for row in projects]
    before, after = (fit_weeks.leave_one_out(rows, fitted) for rows in (projects, changed))
    same = {row["name"] for row, a, b in zip(projects, before, after, strict=True) if a == b}
    assert "OpenSplat" in same and "QUDA" not in same


def test_the_fit_finds_weights_that_are_known():
    known = {"host-line": 1.5, "kernel": 6.0, "atomic": 4.0}
    rows = [
        row | {"lines_added": str(sum(float(row[name]) * known[name] for name in known))}
        for row in fit.benchmarks_by_target()["sycl"]
        if row["rare-feature"] == "0"
    ]
    found = fit_lines.fit(rows)
    assert found == pytest.approx(dict.fromkeys(found, 0) | known, abs=0.05)


def test_measuring_keeps_the_outcomes_and_needs_the_whole_corpus(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("name,family,target,lines_added,kernel\nfill,fill,sycl,12,99\n")
    with pytest.raises(SystemExit, match="fill-cuda"):
        measure.main(tmp_path, [table])
    project(tmp_path, {"HeCBench/src/fill-cuda/main.cu": "__global__ void fill(int* p) {}\n"})
    measure.main(tmp_path, [table])
    (row,) = tables.read(table)
    assert (row["lines_added"], row["kernel"], row["parameter"]) == ("12", "1", "1")


def test_every_key_in_the_data_means_something():
    common = set(load_rates("no-such-target", {}).values)
    allowed = common | {f"lines.{name}" for name in MEASURES}
    weights = {key.removeprefix("weight.") for key in common if key.startswith("weight.")}
    assert weights <= {*RULES, *CATEGORIES, *LIBRARIES}
    for target in TARGET_NAMES:
        assert set(load_rates(target, {}).values) <= allowed


def test_the_demo_is_cheapest_on_hip():
    found = cudascope.scan(DEMO, targets=["all"], cache=False).estimates
    assert min(found, key=lambda target: found[target].correct.likely) == "hip"
