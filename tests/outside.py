"""Helpers for cases in Python and build files, where a line is named by a text that it holds."""

from textwrap import dedent


class Case:
    def __init__(self, scan, files, **options):
        files = {"app.py": files} if isinstance(files, str) else files
        self.files = {name: dedent(text).lstrip("\n") for name, text in files.items()}
        self.result = scan(self.files, **options)
        self.kernels = {kernel.name: kernel for kernel in self.result.kernels}
        self.names = [kernel.name for kernel in self.result.kernels]
        self.blind_spots = [spot.reason for spot in self.result.coverage.blind_spots]

    def text(self, location):
        return self.files[location.file].split("\n")[location.line - 1].strip()

    def findings(self, kind, target=None):
        return [
            finding
            for finding in self.result.findings
            if kind in (finding.rule, finding.category)
            and (not target or target in finding.effects)
        ]

    def lines(self, kind, target=None):
        """The distinct lines that have a finding of a rule or a category."""
        found = (finding.location for finding in self.findings(kind, target))
        return [self.text(at) for at in {(at.file, at.line): at for at in found}.values()]
