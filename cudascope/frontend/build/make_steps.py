"""Lowers a Makefile's statements to the build IR."""

import re
from collections.abc import Iterable, Iterator

from cudascope.frontend.build.blocks import Blocks
from cudascope.model import build
from cudascope.model.build import Assign, Compile, Step, Test, Words

CONDITION = re.compile(r"\s*+(else\b\s*+)?(?:(if(?:n?eq|n?def)\b.*)|(endif\b)|$)", re.DOTALL)

_ASSIGNMENT = re.compile(r"\s*+(?:(?:export|override)\s++)?([\w.-]++)\s*+([:+?!]{0,2})=(.*)")
_INCLUDE = re.compile(r"\s*+[-s]?include\s(.*)")
#: `$(SOURCES:.cu=.o)` names the same files, since an object stands for its source.
_REFERENCE = re.compile(r"\$[({]([\w.-]++)(?::[^(){}]*+)?[)}]")
_FUNCTION = re.compile(r"\$\([\w-]++\s|[(),\"'`]")
_PREFIXED = re.compile(r"\$\(addprefix\s++([^,()]++),([^()]*+)\)")
_FIND = re.compile(
    r"""\$\(shell\s++find\s++([^\s()]++)[^()]*?-name\s++["']?\\?\*(\.\w++)[^()]*+\)"""
)
_FILTER_OUT = re.compile(r"\s*+\$\(filter-out\s([^,]*+),(.*)\)\s*+")
_COMPARED = re.compile(r"""[("']\s*+([^,"']*+)(?:,|["']\s++["'])(.*)[)"']\s*+""")
_OBJECTS = (".o", ".obj", ".lo")


def make_steps(statements: Iterable[str]) -> tuple[Step, ...]:
    """`statements` are logical lines without comments."""
    blocks = Blocks()
    rule: tuple[Words, Words] | None = None
    is_defining = False
    for written in statements:
        text = _REFERENCE.sub(r"${\1}", written.replace("\\\n", " "))
        keyword = "".join(text.split()[:1])
        line = CONDITION.match(text)
        if is_defining or keyword == "define":
            is_defining = keyword != "endef"
        elif line and any(line.groups()):
            otherwise, test, closes = line.groups()
            if closes:
                blocks.close()
            else:
                (blocks.otherwise if otherwise else blocks.open)(_test(test))
        elif text.startswith("\t") and rule:
            blocks.add(*_recipe(*rule, _words(text)))
        elif assigned := _ASSIGNMENT.match(text):
            rule = None
            blocks.add(*_assignment(*assigned.groups()))
        elif included := _INCLUDE.match(text):
            blocks.add(build.Enter(_words(included[1])))
        elif keyword == "$(error":
            blocks.add(build.Stop(fails=True))
        elif ":" in text and not keyword.startswith(("$(", ".")):
            targets, _, needed = text.partition(":")
            rule = _words(targets), _words(needed.replace(":", " "))
            objects = (word for word in rule[1] if word.endswith(_OBJECTS) and "%" not in word)
            blocks.add(Compile(tuple(objects), is_rule=True))
        elif ":" in text:
            rule = (), ()
    return blocks.steps()


def _words(text: str) -> Words:
    text = _FIND.sub(r"\1/**\2", text)
    text = _PREFIXED.sub(lambda m: " ".join(m[1].strip() + word for word in m[2].split()), text)
    return tuple(_FUNCTION.sub(" ", text).replace("${CURDIR}", build.FOLDER).split())


def _assignment(name: str, operator: str, value: str) -> Iterator[Step]:
    filtered = _FILTER_OUT.fullmatch(value) if operator != "+" else None
    # A word with `%` is the pattern of a substitution, and names no file.
    words = tuple(word for word in _words(filtered[2] if filtered else value) if "%" not in word)
    if filtered:
        yield Assign("set", name, words)
        yield Assign("remove", name, _words(filtered[1].replace("%", "**")))
    elif operator in ("", "?"):
        yield Assign("default" if operator else "defer", name, words)
    else:
        yield Assign("add" if operator == "+" else "set", name, words)


def _recipe(targets: Words, needed: Words, command: Words) -> Iterator[Step]:
    """One line of a rule's commands."""
    if not command or command[0].lstrip("@-") in ("rm", "${RM}", "echo", "mkdir", "printf"):
        return
    if any(target.endswith(_OBJECTS) and "%" in target for target in targets):
        # The rule says how to compile. Whatever needs the objects says which.
        needed = ()
    tools = tuple(word.lstrip("@-+") for word in command[:2])
    yield Compile((*(word.replace("%", "*") for word in needed), *command), tools, is_rule=True)


def _test(text: str | None) -> Test:
    if text is None:
        return build.ALWAYS
    keyword, rest = re.split(r"\b", text, maxsplit=2)[1:]
    if keyword.endswith("def"):
        test = Test("on", rest.strip())
    elif compared := _COMPARED.fullmatch(rest.strip()):
        sides = sorted(
            (_words(side) for side in compared.groups()), key=lambda s: "${" not in str(s)
        )
        match sides:
            case [[name], [] | [_] as value] if name.startswith("${") and "${" not in str(value):
                test = Test("is", name[2:-1], "".join(value))
            case _:
                return build.UNKNOWN
    else:
        return build.UNKNOWN
    return build.negated(test) if keyword.startswith("ifn") else test
