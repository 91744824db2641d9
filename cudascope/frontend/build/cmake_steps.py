"""Lowers CMake's commands to the build IR."""

import re
from collections.abc import Iterable, Iterator

from cudascope.frontend.build.blocks import Blocks
from cudascope.model import build
from cudascope.model.build import Assign, Compile, Step, Test, Words
from cudascope.model.grammars import grammar

_DATA = grammar("build")["cmake"]
_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"|[^\s()"]++|[()]', re.DOTALL)
_SEPARATOR = re.compile(r'[\s;"()]++|\$<[\w<>$:,{}]*>:|>')
_REFERENCE = re.compile(r"\$(?:ENV)?\{(\w++)\}")
_FOLDERS = {
    "CMAKE_CURRENT_SOURCE_DIR": build.FOLDER,
    "CMAKE_CURRENT_LIST_DIR": build.OWN_FOLDER,
    "CMAKE_SOURCE_DIR": build.TOP_FOLDER,
    "PROJECT_SOURCE_DIR": build.TOP_FOLDER,
}
_MAX_TEST_TOKENS = 120


def cmake_steps(commands: Iterable[tuple[str, str]]) -> tuple[Step, ...]:
    """`commands` has each command's name and the text between its parentheses."""
    blocks = Blocks()
    for name, text in commands:
        if name == "if":
            blocks.open(_test(text))
        elif name in ("elseif", "else"):
            blocks.otherwise(_test(text) if name == "elseif" else build.ALWAYS)
        elif name in ("endif", "endforeach", "endwhile", "endfunction", "endmacro"):
            blocks.close()
        elif name == "while":
            blocks.open()
        elif words := _words(text):
            if name in ("function", "macro"):
                blocks.open(name=words[0].lower(), params=words[1:])
            elif name == "foreach":
                # One pass, with the variable standing for all of its values at once.
                blocks.add(Assign("set", words[0], _loop_values(words[1:])))
                blocks.open()
            else:
                blocks.add(*_command(name, words))
        elif name == "return":
            blocks.add(build.Stop())
        else:
            blocks.add(build.Call(name, ()))
    return blocks.steps()


def _words(text: str) -> Words:
    text = _REFERENCE.sub(lambda match: _FOLDERS.get(match[1], f"${{{match[1]}}}"), text)
    return tuple(filter(None, _SEPARATOR.split(text)))


def _loop_values(words: Words) -> Words:
    if words[:2] == ("IN", "LISTS"):
        return tuple(f"${{{name}}}" for name in words[2:])
    return tuple(word for word in words if word not in ("IN", "ITEMS"))


def _command(name: str, words: Words) -> Iterator[Step]:
    first, rest = words[0], words[1:]
    if name == "set":
        yield _set(first, rest)
    elif name in ("option", "cmake_dependent_option"):
        states = [word for word in rest if word in ("ON", "OFF", "TRUE", "FALSE") or "${" in word]
        yield Assign("default", first, tuple(states[-1:] if name == "option" else states[:1]))
    elif name in ("list", "string") and rest and first in ("APPEND", "PREPEND", "INSERT"):
        yield Assign("add", rest[0], rest[1:])
    elif name == "list" and rest and first == "REMOVE_ITEM":
        yield Assign("remove", rest[0], rest[1:])
    elif name == "list" and first == "FILTER" and words[2:4] == ("EXCLUDE", "REGEX"):
        yield from (Assign("remove", rest[0], (glob,)) for glob in _as_glob(words[4:]))
    elif name == "file" and rest and first.startswith("GLOB"):
        yield Assign("set", rest[0], tuple(_glob(w, first == "GLOB_RECURSE") for w in rest[1:]))
    elif name == "aux_source_directory" and rest:
        yield Assign("add", rest[0], (_glob(f"{first}/*", False),))
    elif name == "add_subdirectory":
        yield build.Enter((f"{first}/CMakeLists.txt",), is_subfolder=True)
    elif name == "include":
        modules = () if first.endswith((".cmake", ".txt")) else _DATA["module_folders"]
        yield build.Enter(
            tuple(f"{build.TOP_FOLDER}/{m}/{first}.cmake" for m in modules) or (first,)
        )
    elif name == "message":
        yield from [build.Stop(fails=True)] if first in ("FATAL_ERROR", "SEND_ERROR") else ()
    elif name.endswith("compile_definitions"):
        yield Compile(rest if name.startswith("target") else words, prefix="-D")
    elif name not in _DATA["compiles_nothing"]:
        # Any other command may be a function that makes a library of the sources that it is given.
        yield Compile(words)
        yield build.Call(name, words)


def _set(name: str, words: Words) -> Assign:
    if "CACHE" in words:
        return Assign(
            "export" if "FORCE" in words else "default", name, words[: words.index("CACHE")]
        )
    if words[-1:] == ("PARENT_SCOPE",):
        return Assign("export", name, words[:-1])
    return Assign("set", name, words)


def _glob(pattern: str, is_recursive: bool) -> str:
    folder, slash, name = pattern.rpartition("/")
    pattern = f"{folder}{slash}**{name.removeprefix('*')}" if is_recursive else pattern
    return pattern if pattern.startswith(("/", "${")) else f"{build.FOLDER}/{pattern}"


def _as_glob(words: Words) -> Iterator[str]:
    """A regular expression that is a plain piece of a path. Any other removes nothing."""
    if len(words) == 1:
        glob = words[0].replace("\\", "").replace(".*", "**")
        glob = f"/**{glob[:-1]}" if glob.endswith("$") else f"/**{glob}**"
        yield from [glob] if re.fullmatch(r"[\w/.*-]+", glob) else ()


def _test(text: str) -> Test:
    tokens = _TOKEN.findall(text)
    if len(tokens) > _MAX_TEST_TOKENS:
        return build.UNKNOWN
    return _either(tokens[::-1])


def _either(tokens: list[str]) -> Test:
    """Takes its tokens from the end of the list. AND and OR have one precedence in CMake."""
    test = _operand(tokens)
    while tokens and tokens[-1] in ("AND", "OR"):
        test = Test("and" if tokens.pop() == "AND" else "or", parts=(test, _operand(tokens)))
    return test


def _operand(tokens: list[str]) -> Test:
    if tokens and tokens[-1] in ("NOT", "("):
        if tokens.pop() == "NOT":
            return build.negated(_operand(tokens))
        test = _either(tokens)
        del tokens[-1:]
        return test
    words = []
    while tokens and tokens[-1] not in ("AND", "OR", ")"):
        words.append(_REFERENCE.sub(r"\1", tokens.pop().strip('"')))
    match words:
        case [name]:
            return Test("on", name)
        case [name, "STREQUAL" | "MATCHES" | "EQUAL", value]:
            return Test("is", name, value)
    return build.UNKNOWN
