"""`cudascope fix`: a patch for `git apply`. It is made of the files' own bytes."""

import difflib
import io
import posixpath
import re
from collections.abc import Iterator

from cudascope.model.fix import Change
from cudascope.model.fix_run import FixRun

_NEEDS_QUOTES = re.compile(rb'[^ -~]|["\\]')


def render(result: FixRun) -> bytes:
    return b"".join(line for change in result.changes for line in _diff(change, result.prefix))


def _diff(change: Change, prefix: str) -> Iterator[bytes]:
    path = posixpath.normpath(prefix + change.file).encode(errors="surrogateescape")
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    # A tab shows where a name with spaces ends.
    end = b"\t\n" if b" " in path else b"\n"
    yield b"diff --git %s %s\n" % (old, new)
    yield b"new file mode 100644\n--- /dev/null\n" if change.old is None else b"--- " + old + end
    yield b"+++ " + new + end
    # For git only a line feed ends a line, whatever the file's encoding and line ends.
    before, after = (io.BytesIO(data).readlines() for data in (change.old or b"", change.new))
    for line in list(difflib.diff_bytes(difflib.unified_diff, before, after))[2:]:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(path: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], path)
    return path if escaped == path else b'"%s"' % escaped
