"""`--cost-model`."""

import pytest
from commandline import DEMO, run, scan_json

import cudascope


def priced(tmp_path, text):
    (tmp_path / "rates.toml").write_text(text)
    return scan_json(DEMO, "--cost-model", tmp_path / "rates.toml")["targets"]


@pytest.fixture(scope="module")
def shipped():
    return scan_json(DEMO)["targets"]


@pytest.mark.parametrize("text", ["hip.setup = 7", "[hip]\nsetup = 7.0", '"hip.setup" = 7'])
def test_a_rate_moves_its_row_and_the_totals(tmp_path, shipped, text):
    found = priced(tmp_path, f"version = 1\nvulkan.setup = 9\n{text}\n")
    (row,) = (row for row in found["hip"]["ledger"] if row["rate"] == "hip.setup")
    (old,) = (rate["value"] for rate in shipped["hip"]["rates"] if rate["key"] == "hip.setup")
    assert (row["weeks"], row["basis"]) == (7, "assumed")
    before, after = (each["hip"]["weeks"]["correct"]["likely"] for each in (shipped, found))
    assert after - before == pytest.approx(7 - old, abs=1e-3)
    assert found["sycl"] == shipped["sycl"]


def test_the_rates_of_a_scan_can_be_saved_and_read_back(tmp_path, shipped):
    lines = [f"{r['key']} = {r['value']}" for each in shipped.values() for r in each["rates"]]
    assert priced(tmp_path, "\n".join(["version = 1", *lines])) == shipped


def test_weights_lines_and_the_spread_are_rates_too(tmp_path, shipped):
    text = "hip.weight.ballot-truncated = 9\nsycl.lines.launch = 99\nmetal.spread = 1"
    found = priced(tmp_path, text)
    assert found["hip"]["weeks"]["correct"]["likely"] > shipped["hip"]["weeks"]["correct"]["likely"]
    assert found["sycl"]["changed_lines"] > shipped["sycl"]["changed_lines"] + 500
    assert "fitted" not in {row["basis"] for row in found["sycl"]["ledger"]}
    assert len(set(found["metal"]["weeks"]["tuned"].values())) == 1


@pytest.mark.parametrize("factor", [0.01, 30])
def test_no_quantity_depends_on_a_rate(tmp_path, factor):
    """The report reprices a port from these quantities, and has to agree with a rescan."""

    def scan(**options):
        return cudascope.scan(DEMO, targets=["all"], cache=False, jobs=1, **options).estimates

    def quantities(estimate):
        rows = sorted((row.item, row.option, row.rate, row.quantity) for row in estimate.ledger)
        return rows, [part.quantities for part in (*estimate.plan, *estimate.kernels.values())]

    before = scan()
    lines = (
        f"{rate.key} = {rate.value * (factor if number % 2 else 1)}"
        for estimate in before.values()
        for number, rate in enumerate(estimate.rates)
    )
    (tmp_path / "rates.toml").write_text("\n".join(lines))
    for target, after in scan(cost_model=tmp_path / "rates.toml").items():
        assert quantities(after) == quantities(before[target])
        rates = {rate.key: rate.value for rate in after.rates}
        for part in (*after.plan, *after.kernels.values()):
            assert part.weeks == pytest.approx(
                sum(rates[k] * n for k, n in part.quantities.items())
            )


def test_every_rate_may_be_zero(tmp_path, shipped):
    found = priced(tmp_path, "\n".join(f"{rate['key']} = 0" for rate in shipped["hip"]["rates"]))
    assert found["hip"]["weeks"]["tuned"]["high"] == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"hip.setpu = 1", "`hip.setpu`\n  Did you mean `hip.setup`?"),
        (b"setup = 1", "`setup`"),
        (b"[hpi]\nsetup = 1", "`hpi.setup`"),
        (b"[nonsense]", "`nonsense`"),
        (b"hip = 1", "`hip`"),
        (b"hip.setup = -1", "`hip.setup` must be"),
        (b"hip.setup = nan", "`hip.setup` must be"),
        (b"hip.setup = inf", "`hip.setup` must be"),
        (b"hip.setup = true", "`hip.setup` must be"),
        (b"hip.setup = '1'", "`hip.setup` must be"),
        (b"hip.setup = {}", "`hip.setup` must be"),
        (b"hip.spread = 0.5", "`hip.spread` must be a number from 1"),
        (b"hip.setup = 1\n'hip.setup' = 2", "`hip.setup` is set twice"),
        (b"version = 2", "`version` 2"),
        (b"hip.setup =", "isn't valid TOML"),
        (b"\xff\x80", "isn't valid TOML"),
        (None, "can't read the cost model"),
    ],
)
def test_a_bad_file_fails_before_the_scan(tmp_path, text, said):
    if text is not None:
        (tmp_path / "rates.toml").write_bytes(text)
    # The folder has no sources, which the scan would complain of.
    result = run("scan", tmp_path, "--cost-model", tmp_path / "rates.toml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
