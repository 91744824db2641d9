"""Lowers the plain parameters at the start of a list, such as `const float *x`, with no parser.

Wrappers of matrix instructions take hundreds each, and are a third of some libraries' text.
"""

import re

from cudascope.model import ir

_WORD = (
    r"(?!(?:const|volatile|unsigned|signed|long|short|struct|class|enum|union|typename|register"
    r"|restrict|__\w++)\b)[A-Za-z_]\w*+"
)
_PLAIN = re.compile(
    rf"\s*+(const\s++)?({_WORD})\b(\s++const\b)?\s*+(&|\*++(?:\s*+__restrict__\b)?)?"
    rf"\s*+({_WORD})\s*+[,)]",
    re.ASCII,
)


def plain_parameters(text: str, opening: int, base: int) -> tuple[list[ir.Decl], int]:
    """Those after the `(` at `opening`, and the offset of the `,` or `)` that ends the last."""
    params, at = [], opening
    while text[at] != ")" and (match := _PLAIN.match(text, at + 1)):
        before, type_name, after, mark, name = match.groups("")
        start, end = match.span(2)
        written = ir.Name(base + start, base + end, type_name)
        words = ("const",) * (bool(before) + bool(after)) + ("&",) * (mark == "&")
        made = ir.Type(written.at, written.end, written, mark.count("*"), words)
        start, end = match.span(5)
        params.append(ir.Decl(base + start, base + end, name, made))
        at = match.end() - 1
    return params, at
