"""Source text, paths and names stay text in every output. Each function serves one place."""

import re

# Controls, line separators, marks that reorder text, and what UTF-8 or XML can't hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# CI runners act on these in any log line: `##[` anywhere, and `::` at its start.
_LOG_COMMAND = re.compile(r"##(?:vso)?(?=\[)|^[^\S\n]*(?=::)", re.MULTILINE)
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
# A number starts a list only at the start of a line.
_MARKDOWN_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub turns these into links, mentions and emoji even after a backslash.
_MARKDOWN_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//|[\w+-]+:(?!:))(?<!::)|(?<=www)(?=\.)")
_CODE_SPAN = re.compile(r"`([^`]+)`")
_MERMAID_MARK = re.compile(r"[^\w .,/()=+*-]|(?<!\w)_|\*")


def printable(text: str) -> str:
    """One line, with every control character spelled out. Safe for a terminal, and for XML."""
    return _UNPRINTABLE.sub(_spell, text)


def log_safe(text: str) -> str:
    """Whole lines of output, in which a CI runner will find no command."""
    return _LOG_COMMAND.sub(lambda match: match[0] + "\\", text)


def csv_cell(text: str) -> str:
    """A cell that a spreadsheet won't take for a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def dot_string(*lines: str) -> str:
    """A quoted DOT string of these lines."""
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def mermaid_string(*lines: str) -> str:
    """A quoted Mermaid label of these lines."""
    escaped = (_MERMAID_MARK.sub(lambda m: f"#{ord(m[0])};", printable(line)) for line in lines)
    return '"' + ("<br/>".join(escaped) or " ") + '"'


def markdown(text: str) -> str:
    """Literal text in a paragraph, a heading or a table cell."""
    escaped = _MARKDOWN_MARK.sub(lambda match: "\\" + match[0], printable(text).strip())
    escaped = _MARKDOWN_NUMBER.sub(lambda match: match[0] + "\\", escaped)
    return _MARKDOWN_AUTOLINK.sub("&#8288;", escaped)


def markdown_code(text: str, *, cell: bool = False) -> str:
    """A code span. In a table's `cell`, a bar would end the cell even here."""
    text = printable(text) or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " if "`" in text else ""
    if cell:
        # A backslash of the text's own would cancel the bar's.
        text = text.replace("\\|", "\\ |").replace("|", "\\|")
    return f"{ticks}{pad}{text}{pad}{ticks}"


def markdown_prose(text: str, *, cell: bool = False) -> str:
    """A message or a fix: what stands in backticks is code, and the rest is literal."""
    parts = _CODE_SPAN.split(" ".join(text.split()))
    return "".join(
        markdown_code(part, cell=cell) if i % 2 else _keeping_spaces(part, inner=i < len(parts) - 1)
        for i, part in enumerate(parts)
        if part or 0 < i < len(parts) - 1
    )


def markdown_block(text: str, language: str = "") -> str:
    """A fenced block that its content can't close."""
    fence = "`" * max(3, _longest_ticks(text) + 1)
    lines = (printable(line.expandtabs(4)) for line in text.strip("\n").split("\n"))
    return "\n".join((fence + language, *lines, fence))


def workflow_message(*lines: str) -> str:
    """The message of a GitHub workflow command."""
    return "%0A".join(log_safe(printable(line)).replace("%", "%25") for line in lines)


def workflow_property(text: str) -> str:
    """A property of a GitHub workflow command. A path must keep its exact characters."""
    for mark in "%\r\n:,":
        text = text.replace(mark, f"%{ord(mark):02X}")
    return log_safe(printable(text))


def sarif_message(text: str) -> str:
    """SARIF reads `{0}` as a placeholder, and `table[i](0)` as a link."""
    return printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")


def sarif_link(text: str, location_id: int) -> str:
    label = re.sub(r"[\\\[\]]", r"\\\g<0>", sarif_message(text))
    return f"[{label}]({location_id})"


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte that wasn't UTF-8
        code -= 0xDC00
    return " " if code == 9 else f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _keeping_spaces(text: str, *, inner: bool) -> str:
    if not text.strip():
        return " "  # also keeps the ticks of two spans apart
    return " " * text.startswith(" ") + markdown(text) + " " * (inner and text.endswith(" "))
