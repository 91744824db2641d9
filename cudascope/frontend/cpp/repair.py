"""Rewrites what the grammar can't parse, without changing the text's length.

It knows a macro by where it stands, not by its definition. So a file's IR depends on that file
alone, and one subproject's macro can't erase another's type.

Patterns here start with a letter or a set and only then look behind, as in `asm(?<!\\wasm)`.
The engine skips ahead to such a start, which it can't do for `\\b`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cudascope.frontend.cpp.assembly import ASM
from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.literals import STRING_BODY

_ASM_NAME = "_as"
_STRING = re.compile(rf'"{STRING_BODY}("?)', re.DOTALL)
_NOT_ASCII = re.compile(r"[^\t\n\r -~]")
_PRINTABLE = b"\t\n\r" + bytes(range(ord(" "), ord("~") + 1))
_PASTE = re.compile(r"(?<=\w)\s*+##\s*+(?=\w)|#")
_ATTRIBUTE = re.compile(
    r"(?:_(?<!\w_)(?:_align__|_builtin_align__|_attribute__|Pragma|_pragma|_declspec)"
    r"|alignas(?<!\walignas))\s*+\("
)
_DECLTYPE = re.compile(r"decltype(?<!\wdecltype)\s*+\(")
_BRACE = re.compile(r"\s*+\{")
_LAUNCH = re.compile(r"<(?<!operator<)\s*+<\s*+<(?!<)")
_LAUNCH_END = re.compile(r"[();]|>\s*+>\s*+>(?=\s*+\()")
#: Spellings of the same length that the grammar accepts. The IR takes names from the source.
_RESPELLINGS = (
    (re.compile(r"unsigned(?=\s*+\()"), "uint32_t"),
    # In a template's arguments, the grammar would take this `>` for their end.
    (re.compile(r">=(?<=\s>=)"), "<="),
    # In `i < Log<N>::value;` the grammar would read `i<Log<N>` as a template.
    (re.compile(r"<(?<=\w <)(?= [\w:]++<[^;(){}<>]{1,200}+>::\w++\s*+(?:[;)]|[-+*/] \w))"), ">"),
    (re.compile(r"typeid\b"), "sizeof"),
    (re.compile(r"operator(?:\+\+|--|\(\)|\[\])(?=\()"), "operator__"),
)
_RIGHT_SHIFT = re.compile(r">>(?<!>>>)(?=\s*+(\w))")
#: Each finds, as group 1, something that the grammar doesn't expect there.
_STRAY = [
    re.compile(pattern)
    for pattern in (
        r"(typename)(?<!\wtypename)\b",
        r"(register)(?<!\wregister)\b",
        r"(restrict)(?<=[*&\s]restrict)(?=\s++[a-zA-Z_])",
        r"(__(?<!\w__)(?:restrict|grid_constant__|forceinline__|managed__))\b",
        r"\]\s*+((?>__(?:host|device)__\s*+)++)(?=[({A-Z])",
        r'"((?>\s*+\w++(?:\([^()"]{0,80}\))?)++)(?=\s*+[",)}])',
        r'(R)(?=")',
        r"new(?<!\wnew)\s++(const)\b",
        r"new(?<!\wnew)\s[\w\s:<>]{1,200}+(\*[\s*]*+)(?=\[)",
    )
]

_MACRO = r"_*+[A-Z][A-Z0-9_]{2,}+\b"
#: Words in capitals, but for those followed by an operator, which stand where a name may.
_MACRO_WORD = re.compile(
    r"[A-Z_](?<![\w.].)(?:(?<=[A-Z])|_*+[A-Z])[A-Z0-9_]{2,}+\b(?=\s*+(?:[\w{}(]|->))"
)
_STATEMENT_ENDS = (";", "{", "}", ")", "else")
#: A macro is blanked if the text before it ends like the first, and the second follows it.
_STRAY_MACROS = [
    (before, re.compile(after))
    for before, after in (
        # Attributes of a lambda.
        (("]",), rf"(?>\s++{_MACRO})*+\s*+[({{]"),
        ((")", "mutable"), r"\s*+(?:\{|mutable\b)"),
        # Pragmas, and `constexpr` in disguise.
        (("",), r"\s++(?:for|while|if|do)\b"),
        ((" if", "\nif", "\tif", ";if", "{if", "}if"), r"\s*+\("),
        # Qualifiers of a pointer, and of a declaration.
        (("*", "&"), r"\s++[a-zA-Z_]"),
        (
            (";", "{", "}", "(", ",", "extern", "static"),
            rf"(?!(?:\s++{_MACRO}){{3}})\s++(?!const\b|return\b)[\w:]++[\s*&]++[a-zA-Z_]",
        ),
    )
]
#: After a macro that is a whole statement: a new line that declares nothing of that type.
_NEXT_STATEMENT = re.compile(
    rf"[ \t]*+[\r\n]\s*+[\w{{}}](?!\w*+\s*+[=;,\[])|\s++return\b|(?:\s++{_MACRO}){{3}}"
    r"|\s++\{[^{};]{0,400}+;"
)
_MACRO_CALL = re.compile(
    r"[;{})e](?:(?<!e)|(?<=\belse)\b)\s*+(?=([A-Z]\w*+|[^\W_]*+_\w++)[ \t]*+\()"
)
_BEFORE_STATEMENT = re.compile(r"\s++([\w{}]|::|\+\+|--|\*\w)")
_ELSE = re.compile(r"\s++(else\b(\s)?)")
_LOOK_BACK = 400


@dataclass
class Repaired:
    """`text` is ASCII. `asm` maps each assembly statement's start to its end.

    `words` holds the words that were blanked, by offset: a macro there may mean `__shared__`.
    """

    text: str
    asm: dict[int, int] = field(default_factory=dict)
    words: dict[int, str] = field(default_factory=dict)


def repair(code: str, *, is_macro: bool = False) -> Repaired:
    """The caller has checked that brackets aren't nested too deeply."""
    text = _STRING.sub(_blank_string, code) if '"' in code else code
    if not text.isascii() or text.encode().translate(None, _PRINTABLE):
        text = _NOT_ASCII.sub(lambda match: " " if match[0].isspace() else "x", text)
    if is_macro:
        text = _PASTE.sub(lambda match: ("_" if len(match[0]) > 1 else " ") * len(match[0]), text)
    result = Repaired(text)
    buffer = bytearray(text, "ascii")
    _blank_groups(text, buffer, result)
    text = buffer.decode()
    for opening, closer in launch_chevrons(text):
        put(buffer, *opening.span(), "<<<")
        put(buffer, *closer.span(), ">>>")
    for pattern, spelling in _RESPELLINGS:
        for match in pattern.finditer(text):
            put(buffer, *match.span(), spelling)
    for match in _RIGHT_SHIFT.finditer(text):
        if _is_shift(text, match):
            put(buffer, *match.span(), "<<")
    for pattern in _STRAY:
        for match in pattern.finditer(text):
            put(buffer, *match.span(1))
            result.words[match.start(1)] = match[1]
    _mend_macro_words(buffer.decode(), buffer, result)
    _end_macro_calls(buffer.decode(), buffer)
    result.text = buffer.decode()
    return result


def _is_shift(text: str, match: re.Match[str]) -> bool:
    """Whether a `>>` can't close two templates: a number follows it, or only one `<` comes before.

    In `i < n >> 1` the grammar would still read `i<n>` as a template.
    """
    if match[1].isdigit():
        return True
    before = text[max(match.start() - _LOOK_BACK, 0) : match.start()]
    start = max(map(before.rfind, ";{}"))
    return start >= 0 and before.count("<", start) == 1


def put(buffer: bytearray, start: int, end: int, text: str = "") -> None:
    buffer[start:end] = text.ljust(end - start).encode()


def _blank_string(match: re.Match[str]) -> str:
    return '"'.ljust(len(match[0]) - len(match[1])) + match[1]


def _groups(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    """Each match, through to the `)` that closes its last character."""
    spans, at = [], 0
    while (match := pattern.search(text, at)) and (at := closing(text, match.end() - 1) + 1):
        spans.append((match.start(), at))
    return spans


def _blank_groups(text: str, buffer: bytearray, result: Repaired) -> None:
    if "alignas" in text or "__" in text or "_Pragma" in text:
        for span in _groups(_ATTRIBUTE, text):
            put(buffer, *span)
    for start, end in _groups(_DECLTYPE, text):
        if _BRACE.match(text, end):
            put(buffer, start, end, "decltyp_")
    if "asm" in text:
        for start, end in _groups(ASM, text):
            put(buffer, start, end, _ASM_NAME)
            result.asm[start] = end


def launch_chevrons(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """The opening and closing chevrons of each launch. nvcc accepts `<< <` and `>> >`."""
    at = 0
    while opening := _LAUNCH.search(text, at):
        at, depth = len(text), 0
        for match in _LAUNCH_END.finditer(text, opening.end()):
            depth += {"(": 1, ")": -1}.get(match[0], 0)
            if match[0][0] == ">" and not depth:
                yield opening, match
            if not depth and match[0] != ")":
                at = match.end()
                break


def _mend_macro_words(text: str, buffer: bytearray, result: Repaired) -> None:
    """Blanks a macro that qualifies what follows, and ends one that is a statement."""
    ended = -1
    for match in _MACRO_WORD.finditer(text):
        start, end = match.span()
        before = buffer[max(start - _LOOK_BACK, 0) : start].decode().rstrip()
        follows_one = ended >= max(start - _LOOK_BACK, 0) and not text[ended:start].strip()
        is_stray = not follows_one and any(
            before.endswith(ending) and after.match(text, end) for ending, after in _STRAY_MACROS
        )
        if is_stray:
            put(buffer, start, end)
            result.words[start] = match[0]
        elif text[end].isspace() and (
            follows_one or (before.endswith(_STATEMENT_ENDS) and _NEXT_STATEMENT.match(text, end))
        ):
            following = text[end : end + _LOOK_BACK].lstrip()
            if not following.startswith(("(", "-")) and not _ends_list(before, following):
                buffer[end], ended = ord(";"), end


def _end_macro_calls(text: str, buffer: bytearray) -> None:
    """Gives `CHECK(x)` and `FOR_EACH(i, n) {` a semicolon. Blanking would lose the calls inside."""
    for match in _MACRO_CALL.finditer(text):
        end = closing(text, text.index("(", match.end())) + 1
        following = _BEFORE_STATEMENT.match(text, end) if end else None
        if following and (following[1] != "}" or match[1].isupper()):
            before = text[max(match.start() - _LOOK_BACK, 0) : match.start() + 1]
            if not _ends_list(before, following[1]):
                buffer[end] = ord(";")
            if match[0][0] != ")" and (orphan := _ELSE.match(text, end)):
                # The macro holds the `if`, so what follows becomes a branch of its own.
                put(buffer, *orphan.span(1), "if(_)" if orphan[2] else "")


def _ends_list(before: str, following: str) -> bool:
    """Whether what stands between the two is the only item in braces that hold values."""
    is_alone = before.endswith("{") and following.startswith("}")
    return is_alone and not before[:-1].rstrip().endswith((*_STATEMENT_ENDS, "do"))
