"""A rule's documentation, for `rules`, `explain`, SARIF help and the rule reference."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from cudascope.model.hazard import CATEGORIES, Effect, Example, Rule
from cudascope.render import words
from cudascope.render.ci.job_summary import table
from cudascope.render.escape import markdown_block, markdown_prose
from cudascope.render.jsontext import SCHEMA_VERSION, dumps
from cudascope.render.terminal.page import Cell, Page, Screen, Span

_Case: TypeAlias = tuple[Effect | None, str]

_LANGUAGES = {"py": "python", "txt": "cmake", "cmake": "cmake", "Makefile": "make", "mk": "make"}


class Advice(NamedTuple):
    """What one target makes of a rule's findings, `when` a condition holds or else always."""

    target: str
    effect: Effect | None
    fix: str
    when: str = ""
    verified: bool = True


def paragraphs(rule: Rule) -> list[str]:
    return [" ".join(part.split()) for part in rule.explanation.strip().split("\n\n")]


def listing(
    rules: Iterable[Rule], advice: Callable[[str], Sequence[Advice]], screen: Screen
) -> str:
    page = Page(screen)
    rows: list[list[Cell]] = []
    for category, members in _by_category(rules):
        rows.append([Span(category, "bold"), "", ""])
        for rule in members:
            worst = _worst(advice(rule.id))
            rows.append([f"  {rule.id}", Span(worst or "-", worst or "dim"), rule.title])
    page.table(rows, header=("Category and rule", "At worst", "Finds"), indent=0, wrap=True)
    page.gap()
    page.paragraph(Span("`cudascope explain RULE` has examples and the fix per target.", "dim"))
    return str(page)


def as_json(rules: Iterable[Rule], advice: Callable[[str], Sequence[Advice]]) -> str:
    listed = [
        {
            "id": rule.id,
            "category": rule.category,
            "title": rule.title,
            "explanation": "\n\n".join(paragraphs(rule)),
            "confidence": rule.confidence,
            "advice": [one._asdict() for one in advice(rule.id)],
        }
        for _, members in _by_category(rules)
        for rule in members
    ]
    return dumps({"schema_version": SCHEMA_VERSION, "rules": listed})


def explain(rule: Rule, advice: Sequence[Advice], screen: Screen) -> str:
    page = Page(screen)
    page.line(Span(rule.id, "accent"), Span(rule.title, "bold"))
    page.line(Span(f"category {rule.category}, {rule.confidence} confidence", "dim"))
    for paragraph in paragraphs(rule):
        page.gap()
        page.paragraph(paragraph)
    for title, example in _examples(rule):
        page.heading(title)
        for line in _code(example).split("\n"):
            page.line(line.expandtabs(4), indent=4)
    page.heading("Per target")
    for targets, cases in _merged(advice):
        page.line(Span(targets, "bold"), indent=2)
        rows = [(Span(f"{effect or 'none':<7}", effect or "dim"), text) for effect, text in cases]
        page.table(rows, indent=4, wrap=True)
    page.gap()
    page.line(Span(f"To accept one finding: {_suppression(rule)}", "dim"))
    return str(page)


def as_plain_text(rule: Rule, advice: Sequence[Advice]) -> str:
    lines = [
        f"{targets} ({effect or 'no effect'}): {text}"
        for targets, cases in _merged(advice)
        for effect, text in cases
    ]
    return "\n\n".join([*paragraphs(rule), *lines, f"To accept a finding: {_suppression(rule)}"])


def as_markdown(rule: Rule, advice: Sequence[Advice], *, examples: bool) -> str:
    blocks = [markdown_prose(paragraph) for paragraph in paragraphs(rule)]
    for title, example in _examples(rule) if examples else ():
        language = _LANGUAGES.get(example.file.rpartition(".")[2], "cuda")
        blocks += [f"{title}:", markdown_block(_code(example), language)]
    if rows := [
        ["" if i else targets, effect or "none", markdown_prose(text, cell=True)]
        for targets, cases in _merged(advice)
        for i, (effect, text) in enumerate(cases)
    ]:
        blocks.append(table(("Target", "Effect", "What to do"), rows))
    if not examples:
        blocks.append(f"To accept a finding: `{_suppression(rule)}`")
    return "\n\n".join(blocks)


def reference(rules: Iterable[Rule], advice: Callable[[str], Sequence[Advice]]) -> str:
    categories = list(_by_category(rules))
    index = [
        [category, f"[{rule.id}](#{rule.id})", markdown_prose(rule.title, cell=True)]
        for category, members in categories
        for rule in members
    ]
    blocks = [
        "# Rules",
        "<!-- Generated from the rules and the targets' data by `make docs`. Do not edit. -->",
        "A rule finds a fact about the code, and each target gives that fact an effect, or none. "
        "`cudascope explain RULE` prints a section of this page.",
        table(("Effect", "On that target, the code"), list(words.EFFECT_MEANINGS.items())),
        table(("Category", "Rule", "Finds"), index),
    ]
    for _, members in categories:
        for rule in members:
            title = markdown_prose(words.sentence(rule.title))
            blocks.append(f"## {rule.id}")
            blocks.append(f"**{title}** Category `{rule.category}`, {rule.confidence} confidence.")
            blocks.append(as_markdown(rule, advice(rule.id), examples=True))
    return "\n\n".join(blocks) + "\n"


def _by_category(rules: Iterable[Rule]) -> Iterator[tuple[str, list[Rule]]]:
    ordered = sorted(rules, key=lambda rule: rule.id)
    for category in CATEGORIES:
        if members := [rule for rule in ordered if rule.category == category]:
            yield category, members


def _worst(advice: Sequence[Advice]) -> Effect | None:
    return min((one.effect for one in advice if one.effect), key=lambda e: e.rank, default=None)


def _merged(advice: Sequence[Advice]) -> Iterator[tuple[str, list[_Case]]]:
    """Each target's cases, in order. Targets that agree on all of them are named together."""
    targets: dict[tuple[_Case, ...], list[str]] = defaultdict(list)
    for target, cases in groupby(advice, key=lambda one: one.target):
        targets[tuple((one.effect, _case_text(one)) for one in cases)].append(target)
    return ((", ".join(names), list(cases)) for cases, names in targets.items())


def _case_text(advice: Advice) -> str:
    text = words.sentence(advice.fix) or "Nothing to change."
    if when := advice.when:
        when = when if when.startswith(("on ", "otherwise")) else f"if {when}"
        text = f"{when[0].upper()}{when[1:]}: {text}"
    return text if advice.verified else f"{text} (Unverified.)"


def _examples(rule: Rule) -> Iterator[tuple[str, Example]]:
    """The first of each kind; the others are there for the tests."""
    yield from (("Reported", example) for example in rule.fires[:1])
    yield from (("Not reported", example) for example in rule.quiet[:1])


def _code(example: Example) -> str:
    return textwrap.dedent(example.code).strip("\n").rstrip()


def _suppression(rule: Rule) -> str:
    return f"{'#' if rule.category == 'build' else '//'} cudascope: ignore[{rule.id}] reason"
