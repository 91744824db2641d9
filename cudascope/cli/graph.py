"""`cudascope graph`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, format_option, output_option, scan_options
from cudascope.cli.output import choose_format, warn, write

_BY_SUFFIX = {".mmd": "mermaid", ".mermaid": "mermaid", ".graphml": "graphml", ".json": "json"}


@click.command(short_help="Write the dependency graph, whole or for one kernel.")
@click.option("--kernel", metavar="NAME", help="Only this kernel: a name, an id or FILE:LINE.")
@format_option("dot", "mermaid", "graphml", "json")
@output_option
@scan_options
def graph(request: Request, kernel: str | None, format_: str | None, output: Path | None) -> None:
    """Write the dependency graph of PATH: launchers, copies, buffers, kernels and helpers."""
    import networkx as nx

    from cudascope.cli.lookup import find_kernels
    from cudascope.render import graph as formats
    from cudascope.render import overview

    assessment = request.run(baseline=None)
    if kernel is None:
        drawn = assessment.evidence.graph()
    else:
        namesakes = find_kernels(assessment, kernel)
        drawn = nx.compose_all(assessment.evidence.graph(one.id) for one in namesakes)

    format_ = choose_format(format_, output, _BY_SUFFIX, "dot")
    render = {
        "dot": formats.as_dot,
        "mermaid": formats.as_mermaid,
        "graphml": formats.as_graphml,
        "json": formats.as_json,
    }[format_]
    write(render(drawn), output)
    if format_ == "mermaid" and (edges := drawn.number_of_edges()) > formats.MERMAID_EDGES:
        limit = f"Mermaid draws {formats.MERMAID_EDGES} edges by default, and this has {edges:,}"
        warn(limit, "Use --kernel NAME, or another format.")
    if counts := overview.blind_spot_counts(assessment):
        warn(f"blind spots: {counts}")
