"""Writes the demo's report, memo and SARIF into the folder that is named."""

import shutil
import sys
import tempfile
from pathlib import Path

from cudascope.cli import main

DEMO = Path(__file__).parents[1] / "fixtures" / "demo"
ANSWERS = ("--hardware=nvidia,amd", "--team=cpp", "--performance=peak", "--interop=none")
COMMANDS = {
    "report.html": ("report",),
    "report.md": ("report",),
    "memo.html": ("memo", *ANSWERS),
    "memo.md": ("memo", *ANSWERS),
    "scan.sarif": ("scan",),
}


def write_all(folder: Path) -> None:
    # Paths in SARIF start at the repository's root. A copy in a repository of its own gives the
    # same ones in a clone, in an unpacked archive and inside another project.
    with tempfile.TemporaryDirectory() as root:
        Path(root, ".git").mkdir()
        demo = shutil.copytree(DEMO, Path(root, "fixtures", "demo"))
        for name, command in COMMANDS.items():
            flags = ["--no-config", "--no-cache", "--jobs=1", f"--output={folder / name}"]
            if status := main([*command, str(demo), *flags], standalone_mode=False):
                sys.exit(status)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
