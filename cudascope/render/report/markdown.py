"""The report in Markdown, with Mermaid graphs, for a pull request or a wiki."""

from collections.abc import Callable, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from cudascope.model.assessment import Assessment
from cudascope.render import escape, words
from cudascope.render.report import content, numbers
from cudascope.render.report.causes import root_causes
from cudascope.render.report.excerpt import Line
from cudascope.render.report.kernels import Limits, kernel_rows
from cudascope.render.report.picture import Node, Picture

# GitHub shows no more than 512 KB of a file. The text says where one of these has cut something.
_CAUSES = 60
_KERNELS = Limits(kernels=400, causes=10, parts=400)
#: What follows the first page, folded: each template, and what its fold says.
_SECTIONS = {
    "targets": "Each target's range, largest costs and notes",
    "scope": "What was counted and left out, and the blind spots",
    "causes": "Root causes, with their source lines and fixes",
    "libraries": "Libraries and APIs, with their counterparts",
    "kernels": "Each kernel, with its graph and evidence",
    "folders": "Weeks by folder, and the nearest measured ports",
    "plan": "The plan: the work items of a port to each target",
    "ledger": "The ledger: where every week comes from",
    "assumptions": "Assumptions, and what would overturn them",
}
_CHART_WIDTH = 50
_SHAPES = {"kernel": "[[%s]]", "launcher": "([%s])", "copy": "[/%s/]", "hazard": "{{%s}}"}


class _Marked(str):
    """Markdown that is escaped already. A template escapes every other value that it prints."""


def render(assessment: Assessment) -> str:
    targets = list(assessment.estimates)
    return (
        _environment()
        .get_template("page.md")
        .render(
            content.common(assessment),
            sections=_SECTIONS.items(),
            causes=root_causes(assessment, targets, _CAUSES),
            on_target={target: root_causes(assessment, [target], 0) for target in targets},
            rows=kernel_rows(assessment, [targets], _KERNELS, {}),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates/markdown"),
        finalize=_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    filters: dict[str, Callable[..., str]] = {
        "prose": escape.markdown_prose,
        "cell": lambda text: escape.markdown_prose(text, cell=True),
        "code": lambda value: escape.markdown_code(str(value)),
        "code_cell": lambda value: escape.markdown_code(str(value), cell=True),
        "comma": "{:,}".format,
        "source": _source,
        "diff": lambda text: escape.markdown_block(text, "diff"),
        "mermaid": _mermaid,
        "chart": _chart,
    }
    for name, function in filters.items():
        environment.filters[name] = lambda value, function=function: _Marked(function(value))
    return environment


def _text(value: object) -> str:
    return value if isinstance(value, _Marked) else escape.markdown(str(value))


def _chart(targets: Sequence[content.Target]) -> str:
    """The tuned ranges, in text: Mermaid has no chart of ranges."""
    end = numbers.ticks(max(target.estimate.tuned.high for target in targets))[-1]
    margin = max(len(target.name) for target in targets) + 2
    lines = [f"{'':{margin}}0{numbers.quantity(end) + ' weeks, tuned':>{_CHART_WIDTH + 13}}"]
    for target in targets:
        span = target.estimate.tuned
        low, likely, high = (
            round(_CHART_WIDTH * weeks / end) for weeks in (span.low, span.likely, span.high)
        )
        bar = " " * low + "─" * (likely - low) + "●" + "─" * (high - likely)
        lines.append(f"{target.name:{margin}}{bar} {words.week_range(span)}")
    return escape.markdown_block("\n".join(lines), "text")


def _source(lines: Sequence[Line]) -> str:
    width = len(str(lines[-1].number))
    numbered = (
        f"{'>' if line.is_hit else ' '} {line.number:>{width}}  {escape.printable(line.text)}"
        for line in lines
    )
    return escape.markdown_block("\n".join(line.rstrip() for line in numbered), "cpp")


def _mermaid(picture: Picture) -> str:
    names = {node: f"n{number}" for number, node in enumerate(picture.nodes)}
    lines = ["flowchart LR"]
    for node, name in names.items():
        label = escape.mermaid_string(*_label(node))
        lines.append(f"  {name}{_SHAPES.get(node.kind, '(%s)') % label}")
    for node in picture.host:
        ends = (node, picture.kernel) if node.inward else (picture.kernel, node)
        lines.append(f"  {names[ends[0]]} --> {names[ends[1]]}")
    for node in picture.kernel.walk():
        for child in node.children:
            arrow = f"-.->|via {child.skipped} more|" if child.skipped else "-->"
            lines.append(f"  {names[node]} {arrow} {names[child]}")
    return escape.markdown_block("\n".join(lines), "mermaid")


def _label(node: Node) -> tuple[str, str]:
    if node.hazard:
        label = f"{node.label}: {node.note}" if node.note else node.label
        return label, words.effects(node.hazard.entry.effects)
    return node.label, node.note
