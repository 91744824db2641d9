"""Reads the statement behind each finding, which a rescan needs only for changed files."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.steps import Step
from cudascope.assess.triage.fingerprints import Statement, statements
from cudascope.model.assessment import Finding
from cudascope.model.location import Location
from cudascope.program.files import File

_Item = tuple[File, list[Location]]
Text = Callable[[str], str]


class _Statements(Step[_Item, list[Statement]]):
    item_type = _Item
    result_type = list[Statement]
    is_local = True

    def __init__(self, context: Context, text: Text) -> None:
        super().__init__(context)
        self._text = text

    def run(self, item: _Item) -> list[Statement]:
        file, places = item
        return statements(file.path, self._text(file.path), file.line_starts, places)


def statements_of(context: Context, findings: Sequence[Finding], text: Text) -> list[Statement]:
    places: dict[str, list[Location]] = defaultdict(list)
    for finding in findings:
        places[finding.location.file].append(finding.location)
    context.runner.adopt(_Statements(context, text))
    items = [(file, places[file.path]) for file in context.program.files if file.path in places]
    found = {
        place: statement
        for (_, own), read in context.runner.results(_Statements, items)
        for place, statement in zip(own, read, strict=True)
    }
    return [found[finding.location] for finding in findings]
