"""Compares cudascope's kernels with the entries in nvcc's PTX.

`python tests/ptx_entries.py FOLDER... -- NVCC_FLAGS` prints the comparison for any project.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import cudascope

#: The toolkit's headers bring kernels of their own.
LIBRARY_NAMESPACES = ("cub::", "thrust::", "cuda::")


class Comparison(NamedTuple):
    agreed: set[str]
    missed: set[str]
    invented: set[str]
    uninstantiated: set[str]
    inactive: set[str]


def entries(source, flags):
    """The base names of the kernels that nvcc compiles from a file."""
    with tempfile.TemporaryDirectory() as folder:
        ptx = Path(folder) / "out.ptx"
        command = ["nvcc", "-ptx", "-rdc=true", "-std=c++17", "-w", *flags, "-o", ptx, source]
        subprocess.run(command, check=True, capture_output=True)
        # An entry that is only declared ends in a semicolon.
        mangled = re.findall(r"\.entry\s+([\w$]+)\s*\([^)]*\)[^{;]*\{", ptx.read_text())
    # Internal linkage prefixes a name with the file's.
    mangled = [re.sub(r"^__nv_static_\w+?_(?=_Z)", "", name) for name in mangled]
    done = subprocess.run(
        ["c++filt", "-p"], input="\n".join(mangled), capture_output=True, text=True
    )
    names = [name.partition("<")[0] for name in done.stdout.splitlines()]
    return {name.rpartition("::")[2] for name in names if not name.startswith(LIBRARY_NAMESPACES)}


def compare(folder, flags=()):
    compiled = set().union(*(entries(source, flags) for source in sorted(folder.rglob("*.cu"))))
    kernels = cudascope.scan(folder, all=True, cache=False).kernels
    absent = [kernel for kernel in kernels if kernel.name not in compiled]
    return Comparison(
        agreed=compiled & {kernel.name for kernel in kernels},
        missed=compiled - {kernel.name for kernel in kernels},
        invented={k.name for k in absent if not k.template and not k.condition},
        uninstantiated={k.name for k in absent if k.template and not k.condition},
        inactive={k.name for k in absent if k.condition},
    )


if __name__ == "__main__":
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    for path in map(Path, sys.argv[1:split]):
        try:
            found = compare(path, sys.argv[split + 1 :])
        except subprocess.CalledProcessError:
            print(f"{path.name}: nvcc can't compile it")
            continue
        rest = {key: sorted(names) for key, names in found._asdict().items() if names}
        print(f"{path.name}: {len(rest.pop('agreed', ()))} agree", rest or "")
