"""Test inputs that carry their own expectations, as comments on the lines concerned."""

import re

_MARK = re.compile(r"// ([a-z0-9 -]+)$")


def wanted(code):
    """The (line, rule id) pairs that the comments of a source name."""
    marks = (_MARK.search(line) for line in code.splitlines())
    return {(n, rule) for n, mark in enumerate(marks, 1) if mark for rule in mark[1].split()}


def reported(result, category):
    return {(f.location.line, f.rule) for f in result.findings if f.category == category}


def only(result, rule):
    (finding,) = (each for each in result.findings if each.rule == rule)
    return finding


def related_lines(finding):
    return [step.location.line for step in finding.related]


def of_rules(result, rules):
    return {(f.location.line, f.rule) for f in result.findings if f.rule in rules}
