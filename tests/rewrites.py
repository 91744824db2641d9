"""Rewrites of a project that keep its meaning, and each statement on its line.

Each takes a mapping of file names to texts, and gives another.
"""

import re
from functools import cache
from typing import NamedTuple

from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.lower import body_start, lower
from cudascope.model import ir
from cudascope.model.index import CONSTANT, FUNCTION, MACRO, Definition

INTEGERS = {"int", "unsigned", "unsigned int", "long", "unsigned long long", "size_t", "bool"}
SUFFIXES = (".cu", ".cuh", ".h", ".cpp")


class Function(NamedTuple):
    definition: Definition
    code: ir.Code
    #: The offset of the body's opening brace.
    opening: int

    @property
    def is_device(self):
        return bool({"__device__", "__global__"} & set(self.definition.header.split()))


@cache
def definitions(text):
    return index_cpp(text, "cuda").definitions


@cache
def functions(text):
    """The free functions that parse whole."""
    found = [(each, lower(each)) for each in definitions(text) if each.kind is FUNCTION]
    return [
        Function(each, code, each.start + body_start(each.text))
        for each, code in found
        if not code.unparsed and not each.scope
    ]


def edited(text, edits):
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def in_each_function(edits):
    """Makes a rewrite from what gives the (start, end, text) edits of one function."""

    def rewrite(files):
        return {
            name: edited(text, [e for f in functions(text) for e in edits(text, f)])
            if name.endswith(SUFFIXES)
            else text
            for name, text in files.items()
        }

    rewrite.__name__ = edits.__name__
    return rewrite


def renamed(text, names, prefix):
    """Strings and members are left alone."""
    fresh = {name: f"{prefix}{number}" for number, name in enumerate(sorted(names))}
    word = r'"(?:\\.|[^"\\\n])*"|#\s*\w+(?: *<.*>)?|(?:\.|->|::)\w+|\w+'
    return re.sub(word, lambda found: fresh.get(found[0], found[0]), text)


def sources(files):
    return [text for name, text in files.items() if name.endswith(SUFFIXES)]


def renamed_everywhere(files, names, prefix):
    # A name that a build file or a string spells out belongs to the project's interface.
    outside = " ".join(text for name, text in files.items() if not name.endswith(SUFFIXES))
    outside += " ".join(re.findall(r'"[^"\n]*"|(?:\.|->|::)\w+', " ".join(sources(files))))
    names = names - set(re.findall(r"\w+", outside))
    return {name: renamed(text, names, prefix) for name, text in files.items()}


def is_own(name):
    """A project that defines one of the toolkit's names means something by it."""
    return not re.match(r"_|cu|CU|hip|HIP|atomic|operator|warpSize$|main$|min$|max$", name)


@in_each_function
def rename_locals(text, function):
    start, end = function.definition.start, function.definition.end
    names = {each.name for each in ir.walk(*function.code.roots()) if isinstance(each, ir.Decl)}
    elsewhere = " ".join(each.text for each in definitions(text) if each.kind is MACRO)
    names -= {"", *re.findall(r"\w+", elsewhere)}
    yield start, end, renamed(text[start:end], names, "local")


def rename_constants(files):
    names = {
        each.name
        for text in sources(files)
        for each in definitions(text)
        if each.kind is CONSTANT or (each.kind is MACRO and re.search(r"\s\(?\d", each.text))
    }
    return renamed_everywhere(files, set(filter(is_own, names)), "CONSTANT")


def helpers(text):
    """The device functions with no overload."""
    names = [each.name for each in definitions(text)]
    return [
        each
        for each in functions(text)
        if "__device__" in each.definition.header.split()
        and is_own(each.definition.name)
        and names.count(each.definition.name) == 1
    ]


def rename_helpers(files):
    names = {each.definition.name for text in sources(files) for each in helpers(text)}
    return renamed_everywhere(files, names, "helper")


@in_each_function
def pad_helpers(text, function):
    if function in helpers(text):
        at = function.opening + 1
        yield at, at, " int pad = 0;" + " pad = pad * 2 + 1; (void)pad;" * 12


@in_each_function
def nest_helpers(text, function):
    """The helper gets a new name, and one with the old name calls it."""
    own, code = function.definition, function.code
    is_recursive = len(re.findall(rf"\b{own.name}\b", own.text)) > 1
    head = text[own.start : function.opening]
    if function in helpers(text) and not is_recursive and not re.search(r"#|//|\.\.\.", head):
        generic = f"<{', '.join(each.name for each in code.template)}>" if code.template else ""
        call = f"{own.name}_inner{generic}({', '.join(each.name for each in code.params)})"
        yield own.at, own.at + len(own.name), f"{own.name}_inner"
        yield own.end, own.end, f" {' '.join(head.split())} {{ return {call}; }}"


def integer_locals(text, function):
    """Each statement `T name = value;` that needn't be a constant, with its span and its parts."""
    nodes = list(ir.walk(function.code.body))
    static = [d for n in nodes for d in getattr(n, "dims", ())]
    static += [a for n in nodes if isinstance(n, ir.Name) for a in n.args]
    static += [n.value for n in nodes if isinstance(n, ir.Decl) and "constexpr" in n.type.words]
    needed = {each.id for each in ir.walk(*static) if isinstance(each, ir.Name)}
    for block in (each for each in nodes if isinstance(each, ir.Block)):
        for decl in block.items:
            if not isinstance(decl, ir.Decl) or not decl.value or decl.name in needed:
                continue
            type = decl.type.name.id
            pattern = rf"(?<=[;{{}}\n]) *(?:const )?{re.escape(type)} $"
            head = re.search(pattern, text[: decl.at])
            tail = re.compile(r" = ([^;\n]*);").match(text, decl.end)
            if type in INTEGERS and head and tail and "," not in text[decl.value.end : tail.end()]:
                yield head.start(), tail.end(), type, decl.name, tail[1]


@in_each_function
def split_declarations(text, function):
    for start, end, type, name, value in integer_locals(text, function):
        yield start, end, f" {type} {name}; {name} = {value};"


@in_each_function
def move_into_references(text, function):
    for start, end, type, name, value in integer_locals(text, function):
        yield start, end, f" {type} {name}_kept = {value}; {type} &{name} = {name}_kept;"


@in_each_function
def move_into_members(text, function):
    for start, end, type, name, value in integer_locals(text, function):
        box, at = f"Box_{function.definition.name}_{start}", function.definition.start
        yield at, at, f"struct {box} {{ {type} kept; }}; "
        yield start, end, f" {box} {name}_box = {{{value}}}; {type} {name} = {name}_box.kept;"


@in_each_function
def move_into_template_arguments(text, function):
    """Each `int` above 2 in device code becomes the argument of a trait."""
    trait, at = f"Number_{function.definition.name}_{function.opening}", function.definition.start
    numbers = [
        each
        for each in (ir.walk(function.code.body) if function.is_device else ())
        if isinstance(each, ir.Number)
        and text[each.at : each.end].isdigit()
        and 2 < each.value < 1 << 31
        and not text[text.rfind("\n", 0, each.at) + 1 :].lstrip().startswith("#")
    ]
    if numbers:
        yield at, at, f"template <int N> struct {trait} {{ static constexpr int value = N; }}; "
    yield from ((each.at, each.end, f"{trait}<{each.text}>::value") for each in numbers)


@in_each_function
def add_launches(text, function):
    """Each launch is made once more, on a grid of one block."""
    blocks = (each for each in ir.walk(function.code.body) if isinstance(each, ir.Block))
    for launch in (item for each in blocks for item in each.items if isinstance(item, ir.Launch)):
        grid = launch.config[0]
        again = f"{text[launch.at : grid.at]}1{text[grid.end : launch.end]}"
        if "\n" not in again and text[launch.end] == ";":
            yield launch.end + 1, launch.end + 1, f" {again};"
