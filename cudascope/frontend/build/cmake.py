"""Indexes one CMake file."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter_cmake
from tree_sitter import Language, Node, Parser

from cudascope.frontend.build.choices import Clause, choice_notes
from cudascope.frontend.build.cmake_steps import cmake_steps
from cudascope.frontend.build.words import (
    MENTIONS,
    build_notes,
    build_unit,
    compiler_notes,
    is_for_nvcc,
    link_note,
    option_notes,
)
from cudascope.model import limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Note, Unit

_DATA = grammar("build")["cmake"]
_COMMENTS = ("line_comment", "bracket_comment")
_ARGUMENT = re.compile(r'"(?>[^"\\]|\\.)*+"|[^\s()"]++', re.DOTALL)
_IMPORTED = re.compile(r"\b(?:CUDA|NCCL|CUDNN|nvidia|CCCL)::[\w:-]+|\$\{\w+_(?i:librar(?:y|ies))\}")
_NAMED_ARCHITECTURES = re.compile(r"(?i)\w*(?:cuda|nvcc)_arch\w*")
_NAMES_SOURCES = re.compile(r"(?i)\.c(?:u|c|pp|xx)?\b|add_subdirectory|include\b|definitions")
_IS_ON = re.compile(r"(?i)on|true|yes|1")
_ONLY_READ = re.compile(r"\$\{\w*(?:CUDA_ARCHITECTURES|TORCH_CUDA_ARCH_LIST)\}")


class _Command(NamedTuple):
    """`text` is what stands between its parentheses from `at` on, without comments."""

    name: str
    start: int
    at: int
    text: str

    @property
    def end(self) -> int:
        return self.at + len(self.text)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cmake.language()))


def index_cmake(source: str, language: str) -> Unit:
    # Both patterns are slow, and match within a word, so they need only see each word once.
    words = " ".join(set(source.split()))
    names_cuda = MENTIONS.search(words) or _IMPORTED.search(words)
    if not names_cuda and not _NAMES_SOURCES.search(words):
        return build_unit(source, language, ())
    if len(source) > limits.DEFINITION_CHARS:
        gaps = [Note("gap", "it is over the size limit", 0, 1)] if names_cuda else []
        return build_unit(source, language, gaps)
    commands, notes = _read(source)
    steps = cmake_steps((command.name, command.text) for command in commands)
    if not names_cuda:
        return build_unit(source, language, (), steps)
    code = list(" " * len(source))
    for command in commands:
        if command.name not in _DATA["prose"]:
            notes += _command(command)
            code[command.start : command.at] = source[command.start : command.at]
            code[command.at : command.end] = command.text
    notes += (*_choices(commands), *build_notes("".join(code)))
    return build_unit(source, language, notes, steps)


def _read(source: str) -> tuple[list[_Command], list[Note]]:
    # With one byte for each character, the tree's offsets are the text's.
    root = _parser().parse(source.encode("ascii", "replace")).root_node
    found: list[Node] = []
    notes: list[Note] = []
    text, stack = list(source), [root]
    while stack:
        node = stack.pop()
        at, end = node.start_byte, node.end_byte
        if node.type in _COMMENTS:
            notes += [Note("comment", source[at:end], at, end)] * ("cudascope:" in source[at:end])
            text[at:end] = " " * (end - at)
        elif node.is_error and not any(note.kind == "gap" for note in notes):
            notes.append(Note("gap", "part of this CMake file didn't parse", at, at + 1))
        elif node.type.endswith("_command"):
            found.append(node)
        stack += reversed(node.children) if node.type != "argument" else ()
    code = "".join(text)
    commands = []
    for node in found:
        name, _, rest = code[node.start_byte : node.end_byte].partition("(")
        at = node.start_byte + len(name) + 1
        commands.append(_Command(name.strip().lower(), node.start_byte, at, rest.removesuffix(")")))
    return commands, notes


def _command(command: _Command) -> Iterator[Note]:
    name, at = command.name, command.at
    text = command.text.partition(" CACHE ")[0]
    words = [(m[0].strip('"'), at + m.start(), at + m.end()) for m in _ARGUMENT.finditer(text)]
    plain = [word for word, _, _ in words]
    if not plain or {"REMOVE_ITEM", "REPLACE", "FILTER"} & set(plain[:2]):
        return
    yield from option_notes(_ONLY_READ.sub(lambda m: " " * len(m[0]), text), at, is_for_nvcc(text))
    if name in _DATA["toolchain_commands"]:
        yield Note("toolchain", name, command.start, at - 1)
    elif name in ("set", "find_program", "add_custom_command"):
        yield from compiler_notes(text, at)
    if name == "set" and _NAMED_ARCHITECTURES.fullmatch(plain[0]) and re.search(r"\d", text):
        yield Note("architectures", *words[0])
    for position, (word, start, end) in enumerate(words):
        is_own_name = position == 0 and name in ("project", *_DATA["links"][::2])
        if word in _DATA["toolchain"].get(name, ()) and not is_own_name:
            yield Note("toolchain", f"{name}({word})", start, end)
        elif name == "find_package" and position == 0:
            yield from link_note(word.lower(), start, end)
        elif word in _DATA["options"] and _IS_ON.fullmatch("".join(plain[position + 1 :][:1])):
            yield Note("flag", _DATA["options"][word], start, end)
        elif name in _DATA["links"] and not is_own_name and re.fullmatch(r"\w[\w-]*", word):
            yield from link_note(word, start, end)
    if name in ("set", "list", *_DATA["links"]):
        for match in _IMPORTED.finditer(text):
            yield from link_note(match[0], at + match.start(), at + match.end())


def _choices(commands: list[_Command]) -> Iterator[Note]:
    open_ifs: list[list[Clause]] = []
    for command, following in zip(commands, [*commands[1:], None], strict=False):
        if command.name in ("elseif", "else", "endif") and open_ifs:
            open_ifs[-1][-1] = open_ifs[-1][-1]._replace(end=command.start)
        if command.name == "if":
            open_ifs.append([])
        if command.name == "endif" and open_ifs:
            yield from choice_notes(open_ifs.pop())
        elif command.name in ("if", "elseif", "else") and open_ifs:
            refuses = bool(following and "FATAL_ERROR" in following.text)
            test = "" if command.name == "else" else command.text
            open_ifs[-1].append(Clause(test, command.end, command.end, refuses))
