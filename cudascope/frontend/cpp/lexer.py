"""Blanks what isn't code, without changing the text's length.

Afterwards a line feed always ends a logical line: a line continuation has become a carriage
return, which decoded text never holds, and a comment has become spaces.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate

from cudascope.frontend.text_cache import Memo
from cudascope.model.grammars import grammar
from cudascope.model.index import Note

_NOT_CODE = re.compile(
    r"""
    ( /(?: /(?: [^\n]*+(?<![\\ \t]) | (?>[^\n\\]++|\\[ \t]*+\n|\\)*+ )
         | \*(?>[^*]*+\*++(?!/))*+[^*]*+(?:\*++/)? )
    | "(?: (?<=R")([^\s()\\"]{0,16})\( (?:.*?\)\2"|.*+) | (?>[^"\\\n]++|\\.)*+"? )
    | '(?:(?<![0-9A-Fa-f]')|(?<=u8')|(?<=case'))(?:\\.[^'\n]{0,8}|[^'\\\n]{1,4})'
    | \\[ \t]*+\n )
    """,
    re.VERBOSE | re.DOTALL,
)
_AFTER_WORD = re.compile(r"\\(?<=\w\\)[ \t]*+\n[\w\\]")
_SPLIT_WORD = re.compile(r"(?<!\w)\w++(?>(?>\\[ \t]*+\n)++\w++)++")
#: Clang's spelling of `__global__` and its kin.
_SPECIFIER = re.compile(r"__attribute__ ?\(\( ?(global|device|host|shared|constant) ?\)\)")
_CONFLICT = re.compile(r"^(?:<{7}|\|{7}|={7}|>{7})(?: [^\n]*)?$", re.MULTILINE)
_CONFLICT_DIRECTIVES = {"<": "#if M_", "|": "#elif 0", "=": "#else", ">": "#endif"}
_STRING = re.compile(r'(" *+")')
_RAW_ASM = re.compile(r"asm_*+[\w\s]*+\(\s*+R$")
_CODE = re.compile(r"\\(?:[xuU]([0-9A-Fa-f]++)|([0-7]++))")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_WARP_STEMS = ("arp", "ARP", "lane", "Lane")
_ABOUT_WARPS, _DENYING = (
    re.compile(grammar("warp")["texts"][kind], re.IGNORECASE) for kind in ("about", "denying")
)
_QUOTING = re.compile(r'["\\]')


@dataclass
class Masked:
    """`text` has no comments, and only spaces between each string's quotes.

    `quotes_cuda` says that a string mentions `__global__` or `__device__`.
    """

    text: str
    notes: list[Note] = field(default_factory=list)
    quotes_cuda: bool = False


def mask(source: str) -> Masked:
    # Each piece that isn't code comes after the code before it, and before a raw string's tag.
    parts = _NOT_CODE.split(source)
    del parts[2::3]
    pieces = parts[1::2]
    # Few files have a note, so only those pay for the offsets. What is unclosed ends the file.
    joined = "".join(pieces)
    has_notes = not parts[-1] or "cudascope:" in joined
    notes = list(_notes(source)) if has_notes else []
    if ("32" in source or "31" in source) and any(map(joined.__contains__, _WARP_STEMS)):
        notes += _warp_comments(parts)

    def as_directive(match: re.Match[str]) -> str:
        if match[0][0] == "<":
            notes.append(Note("gap", "it holds a merge conflict; both sides count", *match.span()))
        return _CONFLICT_DIRECTIVES[match[0][0]].ljust(len(match[0]))

    parts[1::2] = map(_BLANKS.__getitem__, pieces)
    text = "".join(parts)
    if "\r" in text and _AFTER_WORD.search(source):
        text = _join_words(text, source)
    if "__attribute__" in text:
        text = _SPECIFIER.sub(lambda match: f"__{match[1]}__".ljust(len(match[0])), text)
    if "<<<<<<<" in text:
        text = _CONFLICT.sub(as_directive, text)
    quotes_cuda = _names_cuda(joined) and any(p[0] == '"' and _names_cuda(p) for p in pieces)
    return Masked(text, notes, quotes_cuda)


def _names_cuda(text: str) -> bool:
    return "__global__" in text or "__device__" in text


def _blank(piece: str) -> str:
    first, size = piece[0], len(piece)
    if first == '"':
        return '"' + " " * (size - 2) + '"' if size > 1 else " "
    if first == "/":
        return " " * size
    return _as_number(piece).ljust(size) if first == "'" else "\r".rjust(size)


def _as_number(literal: str) -> str:
    """A character's code. A low one is in octal, so that a space isn't taken for a warp's 32."""
    body = literal[1:-1]
    if escaped := _CODE.fullmatch(body):
        code = int(escaped[1], 16) if escaped[1] else int(escaped[2], 8)
    elif body[0] == "\\":
        code = ord(_ESCAPES.get(body[1], body[1]))
    else:
        code = reduce(lambda total, each: total << 8 | ord(each), body, 0)
    return f"0{code:o}" if 0 < code < 64 else str(code % 10 ** len(literal))


_BLANKS = Memo(_blank, 1_000_000)


def _join_words(masked: str, source: str) -> str:
    """Moves each continuation inside a word to before it, so a `(` still touches a macro's name."""
    pieces: list[str] = []
    done = 0
    for match in _SPLIT_WORD.finditer(source):
        split = masked[match.start() : match.end()]
        # In a comment or a string it is all spaces.
        if "\r" in split:
            word = "".join(split.split())
            pieces += (masked[done : match.start()], f"\r{word}".rjust(len(split)))
            done = match.end()
    return "".join(pieces) + masked[done:]


def _notes(source: str) -> Iterator[Note]:
    for match in _NOT_CODE.finditer(source):
        found, tag = match.groups()
        if found[0] == '"':
            if tag is not None and not found.endswith(f'){tag}"'):
                yield _never_closed("a raw string", match.start())
        elif found[0] == "/":
            if "cudascope:" in found:
                yield Note("comment", found, *match.span())
            if found[1] == "*" and (len(found) < 4 or not found.endswith("*/")):
                yield _never_closed("a comment", match.start())


def _warp_comments(parts: list[str]) -> Iterator[Note]:
    """A note on each line of which a comment speaks of warps. Every second part is code."""
    ends, waiting = list(accumulate(map(len, parts))), False
    for code, piece, end in zip(parts[::2], [*parts[1::2], ""], ends[::2], strict=True):
        # A comment on a line of its own is about the next code.
        if waiting and (code.strip() or not piece):
            at, waiting = end - len(code.lstrip()), False
            yield Note("warps", "", at, at)
        if piece[:1] == "/" and _ABOUT_WARPS.search(piece) and not _DENYING.search(piece):
            if code.rpartition("\n")[2].strip():
                yield Note("warps", "", end, end)
            else:
                waiting = True


def _never_closed(what: str, at: int) -> Note:
    return Note("gap", f"{what} is never closed, which hides the rest of the file", at, at + 1)


def with_strings(masked: str, source: str, start: int) -> str:
    """A slice of masked text that begins at `start`, with its ordinary strings put back."""
    if '"' not in masked:
        return masked
    parts = _STRING.split(masked)
    bounds = list(accumulate(map(len, parts), initial=start))
    for index in range(1, len(parts), 2):
        at = bounds[index]
        original = source[at : bounds[index + 1]]
        if source[at - 1 : at] != "R":
            if original.endswith('"'):
                parts[index] = original
        elif "(" in original[1:-1] and _RAW_ASM.search(source, max(at - 80, 0), at):
            opening, _, code = original[1:-1].partition("(")
            parts[index] = f'"{" " * len(opening)} {_QUOTING.sub(" ", code)}"'
    return "".join(parts)


def blank_spans(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with spaces over the spans, which may overlap."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += (text[done:start], " " * (end - start))
            done = end
    pieces.append(text[done:])
    return "".join(pieces)


def squeezed(masked: str) -> bytes:
    """The text without its spaces, so that it splits into its lines of code."""
    return masked.encode(errors="replace").translate(None, b" \t\f\v")


def count_code_lines(masked: str) -> int:
    return len(squeezed(masked).split())
