"""`cudascope scan`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cudascope.cli.options import (
    INPUT_FILE,
    OutputFile,
    Request,
    format_option,
    output_option,
    scan_options,
)
from cudascope.cli.output import ExitCode, choose_format, screen_for, warn, write
from cudascope.model.hazard import Confidence, Effect

if TYPE_CHECKING:
    from cudascope.model.assessment import Assessment
    from cudascope.render.ci.alerts import Alert

_BY_SUFFIX = {".json": "json", ".sarif": "sarif"}


@click.command(short_help="Count the kernels, price a port, and list what will break.")
@format_option("text", "concise", "json", "sarif", "github", "gitlab")
@output_option
@click.option("-v", "--verbose", is_flag=True, help="List every root cause, fix and blind spot.")
@click.option(
    "--fail-on",
    type=click.Choice([*(effect.value for effect in Effect), "never"]),
    help="Exit with 1 on a finding with this effect or a worse one. Default: never.",
)
@click.option(
    "--min-confidence",
    type=click.Choice([confidence.value for confidence in reversed(Confidence)]),
    help="For the gate, the listed root causes and the CI formats. Default: medium.",
)
@click.option("--baseline", type=INPUT_FILE, help="Report only findings that aren't in this file.")
@click.option("--no-baseline", is_flag=True, help="Don't use the config's baseline.")
@click.option("--write-baseline", type=OutputFile(), help="Accept today's findings, in this file.")
@click.option("--sarif-file", type=OutputFile(), help="Also write SARIF to this file.")
@click.option("--summary-file", type=OutputFile(), help="Also write a Markdown summary there.")
@scan_options
def scan(
    request: Request,
    format_: str | None,
    output: Path | None,
    verbose: bool,
    fail_on: str | None,
    min_confidence: str | None,
    baseline: Path | None,
    no_baseline: bool,
    write_baseline: Path | None,
    sarif_file: Path | None,
    summary_file: Path | None,
) -> None:
    """Count the kernels in PATH, price a port to each target, and list what will break.

    PATH is a folder or one file, and defaults to the current folder.
    """
    from cudascope.cli.baselines import baseline_to_update, write_baseline_file
    from cudascope.render import overview
    from cudascope.render.ci import concise, job_summary
    from cudascope.render.ci.alerts import alerts, failing, name_unjudged

    config = request.config
    # Rewriting a baseline must work even if the old one is absent or broken.
    if baseline is None and not no_baseline and not write_baseline:
        baseline = config.settings.baseline
    old = None
    if write_baseline:
        old = baseline_to_update(write_baseline, request.path, config.settings.baseline)
    format_ = choose_format(format_, output, _BY_SUFFIX, "text")
    # Weeks and kernel profiles take in every rule, whichever are reported.
    shows_weeks = format_ in ("text", "json") or summary_file or write_baseline
    # So do the fixes: a mask's depends on what the rules for the warp's width find.
    shows_fixes = format_ == "sarif" or sarif_file
    assessment = request.run(baseline=baseline, findings_only=not (shows_weeks or shows_fixes))
    if (changes := assessment.triage.changes) and changes.targets:
        _warn_of_new_targets(changes.targets, assessment)
    found = alerts(assessment, Confidence(min_confidence or config.min_confidence))

    threshold = None if fail_on == "never" else Effect(fail_on) if fail_on else config.fail_on
    if write_baseline:
        threshold = None  # this run accepts all that it finds
    failures = failing(found, threshold) if threshold else []
    unjudged = assessment.coverage.unjudged if threshold else ()
    verdict = _verdict(assessment, threshold, len(failures)) if threshold else ""

    sarif = ""
    if sarif_file or format_ == "sarif":
        sarif = _sarif(assessment, found, config.settings.targets)
    if sarif_file:
        write(sarif, sarif_file)
    if summary_file:
        write(job_summary.render(assessment, found, verdict), summary_file)
    if format_ == "concise":
        folder = request.path if request.path.is_dir() else request.path.parent
        write(concise.render(found, folder.as_posix()), output)
    elif format_ == "sarif":
        write(sarif, output)
    else:
        write(_render(format_, assessment, found, output, verbose), output)
    if write_baseline:
        write_baseline_file(assessment, old, write_baseline)

    for bad in assessment.triage.bad_suppressions:
        warn(f"{bad.location}: {bad.kind} suppression: {bad.message}")
    if format_ in ("concise", "github", "gitlab") and assessment.coverage.blind_spots:
        warn(f"blind spots: {overview.blind_spot_counts(assessment)}")
    if failures or unjudged:
        warn(verdict, *overview.failing_places(failures), *name_unjudged(unjudged), label="error")
        raise click.exceptions.Exit(ExitCode.GATE_FAILED)


def _warn_of_new_targets(accepted: Sequence[str], assessment: Assessment) -> None:
    others = [one for one in assessment.triage.extent.targets.values() if one not in accepted]
    if others and assessment.findings:
        known = f"the baseline was written for {', '.join(accepted)}"
        warn(f"{known}, so what affects only {', '.join(others)} is new")


def _render(
    format_: str, assessment: Assessment, found: Sequence[Alert], output: Path | None, verbose: bool
) -> str:
    from cudascope.render import scan_json
    from cudascope.render.ci import github, gitlab
    from cudascope.render.terminal import scan_text

    if format_ == "json":
        return scan_json.render(assessment)
    if format_ == "text":
        return scan_text.render(assessment, found, screen_for(output), verbose=verbose)
    return (github.render if format_ == "github" else gitlab.render)(assessment, found)


def _sarif(assessment: Assessment, found: Sequence[Alert], targets: Sequence[str]) -> str:
    from cudascope.cli.lookup import advice_for
    from cudascope.render.ci import sarif

    text, cut = sarif.render(assessment, found, advice_for(targets))
    if cut:
        warn(sarif.cut_notice(cut))
    return text


def _verdict(assessment: Assessment, threshold: Effect, failures: int) -> str:
    from cudascope.render import words

    noun = "new finding" if assessment.triage.changes else "finding"
    effect = f"'{threshold}'" + ("" if threshold is Effect.WRONG else " or worse")
    if failures:
        return f"The gate failed: {words.count(failures, noun)} with the effect {effect}."
    if assessment.coverage.unjudged:
        return "The gate failed: some of the counted code couldn't be judged."
    return f"The gate passed: no {noun} has the effect {effect}."
