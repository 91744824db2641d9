"""The report as one HTML file, which needs neither scripts nor a network."""

import base64
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cudascope.model.assessment import Assessment
from cudascope.render.report import assets, content, ledger, markup
from cudascope.render.report.causes import root_causes
from cudascope.render.report.figures import Terms
from cudascope.render.report.kernels import TRAITS, Limits, kernel_rows
from cudascope.render.report.layout import BOX_HEIGHT, lay_out

_STYLES = ("base", "page", "summary", "causes", "kernels", "ledger")
_SCRIPTS = ("page", "address", "place", "links", "kernels", "figures", "fields", "rates")
_Value = TypeVar("_Value")

_SWITCH = """\
.bar:has(#t{n}:checked) + main .t:not(.t{n}) {{ display: none; }}
@media screen and (max-width: 46rem) {{
  .bar:has(#t{n}:checked) + main .narrow-t:not(.t{n}) {{ display: none; }}
}}
"""

_BYTES = 10_000_000
# These keep the file under that. The page says where one has cut something.
_KERNELS = 2000
#: Nodes in all the kernels' pictures, and steps in their evidence.
_KERNEL_PARTS = 16_000
#: Root causes in all the kernels' evidence, besides those that link to the kernel.
_EVIDENCE = 3000
#: Links from root causes to kernels.
_LINKS = 10_000
#: Neither of those two cuts a list to less than this.
_SHORTEST_LIST = 8
#: Places in one list.
_PLACES = 200
#: The targets share these.
_CAUSES = 1200
_API_NAMES = 6000


def render(assessment: Assessment) -> str:
    # Long paths and names can overfill the file even within the limits.
    for thrift in (1, 2, 8):
        page = _page(assessment, thrift)
        if len(page.encode()) < _BYTES:
            break
    return page


def _page(assessment: Assessment, thrift: int) -> str:
    """`thrift` divides the limits."""
    targets = list(assessment.estimates)
    share = len(targets) * thrift
    causes = {target: root_causes(assessment, [target], _CAUSES // share) for target in targets}
    listed = [cause for found in causes.values() for cause in found.listed.values()]
    most_links = _longest_list([len(cause.kernels) for cause in listed], _LINKS // thrift)
    linked: dict[str, set[str]] = defaultdict(set)
    for cause in listed:
        for kernel in cause.kernels[:most_links]:
            linked[kernel.id].add(cause.id)
    reached = Counter(kernel for cause in assessment.causes for kernel in cause.kernels)
    limits = Limits(
        kernels=_KERNELS * 3 // max(share, 3 * thrift),
        causes=_longest_list(list(reached.values()), _EVIDENCE // thrift),
        parts=_KERNEL_PARTS // thrift,
    )
    rows = kernel_rows(assessment, [[target] for target in targets], limits, linked)
    rates = (c.rate for e in assessment.estimates.values() for c in ledger.charges(e))
    names = Counter(kernel.name for kernel in assessment.kernels)
    script = assets.script(*_SCRIPTS)
    return (
        _environment()
        .get_template("page.html")
        .render(
            content.common(assessment),
            style=Markup(assets.stylesheet(*_STYLES) + _switch_rules(len(targets))),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            rows=rows,
            namesakes={name for name, n in names.items() if n > 1},
            traits=TRAITS,
            causes=causes,
            kernel_anchors={r.kernel.id: _anchor("k", r.kernel.name, r.kernel.id) for r in rows},
            cause_anchors={c.id: _anchor("c", c.lead.rule, c.id) for c in listed},
            terms=Terms(rates),
            cost_model=json.dumps(_cost_model(assessment), sort_keys=True),
            most_links=most_links,
            most_places=_PLACES // thrift,
            most_names=_API_NAMES // share // max(len(assessment.libraries), 4),
            grouped=_grouped,
            lay_out=lay_out,
            box_height=BOX_HEIGHT,
        )
    )


def _longest_list(lengths: Sequence[int], room: int) -> int:
    """The length to cut lists to, so that together they fit the room."""
    most = max(lengths, default=0)
    while most > _SHORTEST_LIST and sum(min(length, most) for length in lengths) > room:
        most //= 2
    return max(most, _SHORTEST_LIST)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates/html"),
        autoescape=True,
        finalize=markup.text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        prose=markup.prose,
        path=markup.path,
        name=markup.name,
        shorten=markup.shorten,
        short_place=markup.short_place,
        comma="{:,}".format,
        classes=_classes,
        numbered=enumerate,
    )
    return environment


def _anchor(kind: str, name: str, key: str) -> str:
    """Not a position, so that a link also holds in a later report of the same code."""
    digest = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
    return f"{kind}-{re.sub(r'[^0-9A-Za-z_]+', '-', name)[:32]}-{digest[:8]}"


def _classes(numbers: Iterable[int]) -> str:
    """Those that show an element only while one of these targets is chosen."""
    return "t" + "".join(f" t{number}" for number in numbers)


def _grouped(values: Iterable[tuple[int, _Value]]) -> list[tuple[_Value, str]]:
    """Each distinct value of the numbered targets, with the classes that show it for them."""
    numbers: dict[_Value, list[int]] = defaultdict(list)
    for number, value in values:
        numbers[value].append(number)
    return [(value, _classes(own)) for value, own in numbers.items()]


def _switch_rules(count: int) -> str:
    """What has the class `t` shows only while a target that it names, as in `t0`, is chosen."""
    return "".join(_SWITCH.format(n=number) for number in range(count))


def _cost_model(assessment: Assessment) -> dict[str, float]:
    """The page keeps the team's pace when rates are edited, so a rescan must learn the same one."""
    planned = {
        f"{estimate.target.partition(':')[0]}.planned.{item}": weeks
        for estimate in reversed(list(assessment.estimates.values()))
        for item, weeks in estimate.planned.items()
    }
    return {**assessment.cost_model, **planned}
