"""The report as one HTML file, which needs neither scripts nor a network."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cudascope.model.assessment import Assessment
from cudascope.model.hazard import Effect
from cudascope.render.report import assets, content, markup
from cudascope.render.report.causes import root_causes
from cudascope.render.report.kernels import TRAITS, kernel_rows
from cudascope.render.report.layout import BOX_HEIGHT, lay_out

_STYLES = ("base", "page", "verdict", "causes", "kernels", "ledger")
_SCRIPTS = ("page", "kernels", "ledger")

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
_KERNEL_PARTS = 10_000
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
    variables = content.common(assessment)
    targets = list(assessment.estimates)
    share = len(targets) * thrift
    rows = kernel_rows(assessment, _KERNELS * 3 // max(share, 3 * thrift), _KERNEL_PARTS // thrift)
    causes = {target: root_causes(assessment, [target], _CAUSES // share) for target in targets}
    script = assets.script(*_SCRIPTS)
    return (
        _environment()
        .get_template("page.html")
        .render(
            variables,
            style=Markup(assets.stylesheet(*_STYLES) + _switch_rules(len(targets))),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            rows=rows,
            traits=TRAITS,
            causes=causes,
            kernel_anchors=_anchors("k", (row.kernel.id for row in rows)),
            cause_anchors={t: _anchors(f"c{n}-", causes[t].listed) for n, t in enumerate(targets)},
            most_names=_API_NAMES // share // max(len(assessment.libraries), 4),
            by_effect=lambda effects: _by_effect(effects, targets),
            lay_out=lay_out,
            box_height=BOX_HEIGHT,
        )
    )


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
        short=markup.short_place,
        comma="{:,}".format,
    )
    return environment


def _anchors(prefix: str, ids: Iterable[str]) -> dict[str, str]:
    """Ids hold paths and source text, so elements get plain ones."""
    return {key: f"{prefix}{number}" for number, key in enumerate(ids)}


def _by_effect(effects: Mapping[str, Effect], targets: Sequence[str]) -> list[tuple[str, str]]:
    """Each effect, or `none`, with the classes that show it for its targets."""
    classes: dict[str, str] = defaultdict(lambda: "t")
    for number, target in enumerate(targets):
        classes[effects.get(target, "none")] += f" t{number}"
    return list(classes.items())


def _switch_rules(count: int) -> str:
    """What has the class `t` shows only while a target that it names, as in `t0`, is chosen."""
    return "".join(_SWITCH.format(n=number) for number in range(count))
