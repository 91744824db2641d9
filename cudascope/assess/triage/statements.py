"""Reads the statement behind each finding, which a rescan needs only for changed files."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from cudascope.analysis.context import Context
from cudascope.assess.triage.fingerprints import Statement, statements
from cudascope.incremental.query import query
from cudascope.model.assessment import Finding
from cudascope.model.location import Location
from cudascope.program.files import File

_Item = tuple[File, list[Location]]
Text = Callable[[str], str]


def statements_of(context: Context, findings: Sequence[Finding], text: Text) -> list[Statement]:
    @query
    def read(context: Context, item: _Item) -> list[Statement]:
        file, places = item
        return statements(file.path, text(file.path), file.source_line_starts, places)

    places: dict[str, list[Location]] = defaultdict(list)
    for finding in findings:
        places[finding.location.file].append(finding.location)
    items = [(file, places[file.path]) for file in context.program.files if file.path in places]
    # Only this process can tell the scan that a file changed while it was being read.
    results = read.map(context, items, may_fork=False)
    found = {
        place: statement
        for (_, own), result in zip(items, results, strict=True)
        for place, statement in zip(own, result, strict=True)
    }
    return [found[finding.location] for finding in findings]
