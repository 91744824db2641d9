"""Reads the CUDA of a Python file: its strings, its Numba kernels and the code that runs them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import libcst as cst

from cudascope.frontend.cpp.lexer import count_code_lines
from cudascope.frontend.python.constants import Constants
from cudascope.frontend.python.definitions import define, variable
from cudascope.frontend.python.device import Device, numba_name
from cudascope.frontend.python.embedded import Embedded, merge
from cudascope.frontend.python.handles import Handles, jitted_by
from cudascope.frontend.python.host import Host
from cudascope.frontend.python.lexer import Lexed, Literal
from cudascope.frontend.python.programs import Programs
from cudascope.frontend.python.script import Chunk, Scope, Script
from cudascope.frontend.python.strings import Strings
from cudascope.frontend.python.syntax import argument, last_name
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Include, Kind, Note

_PATTERNS = grammar("python")["patterns"]
#: `reduce` builds a kernel around the function that it decorates.
_DECORATORS = ("numba.cuda.jit", "numba.cuda.reduce")
_COMPILES = re.compile(_PATTERNS["compiles"])
_HOST = re.compile(_PATTERNS["host"])
_NAMED = re.compile(r"(?:^|\.)(\w+)[ \t]*(?::[^=\n]+)?\+?=(?!=)|^[ \t]*def\s+(\w+)", re.MULTILINE)
_ARRAYS = re.compile(_PATTERNS["arrays"])
_HANDLES = re.compile("|".join(grammar("python")["handles"]))
_FUNCTION = re.compile(r"(?>\s*+@[^\n]*+)*+\s*+def\s++(\w++)")
_ATTRIBUTE = re.compile(r"\.(\w++)[ \t]*+=(?!=)")
_WORD = re.compile(r"\w+")
_TOP_LEVEL = "__main__"
_LIBRARIES = ("numba", "numpy", "math", "cupy", "pycuda", "torch", "tensorflow", "os", "sys")


def read_module(lexed: Lexed, starts: Sequence[int], literals: Sequence[Literal]) -> Embedded:
    """`literals` are the strings that hold CUDA."""
    script = Script(lexed, starts)
    constants = Constants(script, " ".join(literal.body for literal in literals))
    strings = Strings(script, constants)
    programs = Programs(script, strings, literals)
    chunks = _wanted(script, literals)
    for chunk in chunks:
        script.parse(chunk)
    programs.find(chunks)
    found = merge(programs.sources, strings.unknown)
    functions = _Functions(script, constants, Handles(script, strings, programs), found)
    functions.read(chunks)
    found.definitions += constants.definitions.values()
    found.includes += _imports(lexed, functions.lowered)
    found.notes += (*script.notes, *programs.notes)
    # A statement that didn't parse may have been all the CUDA that there was.
    found.cuda += (note.at for note in script.notes)
    return found


def _wanted(script: Script, literals: Sequence[Literal]) -> list[Chunk]:
    """Those that define or compile a kernel, that use what these name, or that launch or copy."""
    offsets = [literal.at for literal in literals]
    jits = [name for name, full in script.lexed.imports.items() if full in _DECORATORS]
    jit = re.compile("|".join([r"\.jit\b", r"@\S*\.reduce\b", *(rf"\b{name}\b" for name in jits)]))
    is_numba = script.lexed.imports_from("numba")
    wanted: set[Chunk] = set()
    names: set[str] = set()
    for chunk in script.chunks:
        text = script.masked(chunk)
        has_source = bisect_left(offsets, chunk.at) < bisect_left(offsets, chunk.end)
        if has_source or _COMPILES.search(text) or (is_numba and jit.search(text)):
            wanted.add(chunk)
            names.update(_exported(text))
    has_handles = _HANDLES.search(script.lexed.masked)
    is_host = has_handles or script.lexed.imports_from("numba", "pycuda")

    def is_needed(text: str) -> bool:
        is_site = (is_host and _HOST.search(text)) or (has_handles and _ARRAYS.search(text))
        return bool(is_site) or not names.isdisjoint(_WORD.findall(text))

    return [c for c in script.chunks if c in wanted or is_needed(script.masked(c))]


def _exported(text: str) -> list[str]:
    """The names by which other statements can get at what this one makes."""
    function = _FUNCTION.match(text)
    if not function:
        return [assigned or defined for assigned, defined in _NAMED.findall(text)]
    is_plain = function[1].startswith("__") or "device=True" in text[: function.end()]
    return [*([] if is_plain else [function[1]]), *_ATTRIBUTE.findall(text)]


class _Functions:
    def __init__(
        self, script: Script, constants: Constants, handles: Handles, found: Embedded
    ) -> None:
        self._script = script
        self._constants = constants
        self._handles = handles
        self._found = found
        self._fields: dict[tuple[str, str], int] = {}
        self.lowered: list[Definition] = []

    def read(self, chunks: Sequence[Chunk]) -> None:
        script = self._script
        nodes = [pair for chunk in chunks for pair in chunk.nodes]
        jitted = dict(self._jitted(nodes))
        names = [function.name.value for function in jitted]
        for function, jit in jitted.items():
            outer = (script.scopes[function].parent or script.module).function
            has_namesake = outer and names.count(function.name.value) > 1
            scope = outer.name.value if outer and has_namesake else ""
            if not _is_device(jit):
                self._handles.jitted[function] = scope
            self._device(function, jit, scope)
        hosts = [n for n, _ in nodes if isinstance(n, cst.FunctionDef) and n not in jitted]
        lowered = [self._host(script.scopes[function], function) for function in hosts]
        shared = {word for each in lowered if each for word in each.mentions.split()}
        self._top_level(chunks, shared)
        self._add_fields()
        self._found.definitions += self.lowered

    def _jitted(
        self, nodes: Iterable[tuple[cst.CSTNode, Scope]]
    ) -> Iterator[tuple[cst.FunctionDef, cst.CSTNode]]:
        """Each function that Numba compiles for the GPU, with the `jit` that does."""
        script = self._script
        for node, scope in nodes:
            if isinstance(node, cst.FunctionDef):
                for jit in (each.decorator for each in node.decorators):
                    decorator = jit.func if isinstance(jit, cst.Call) else jit
                    if script.qualified(decorator) in _DECORATORS:
                        yield node, jit
            elif isinstance(node, cst.Call) and (given := jitted_by(script, node)):
                script.parse_function(last_name(given))
                function = script.resolved(given, scope)[0]
                if isinstance(function, cst.FunctionDef):
                    yield function, node.func if isinstance(node.func, cst.Call) else node

    def _device(self, function: cst.FunctionDef, jit: cst.CSTNode, scope: str) -> None:
        script = self._script
        at, end = script.span(function)
        try:
            code = Device(script, self._constants, script.scopes[function], jit).function(function)
        except RecursionError:
            code = ir.Code(ir.Block(at, end, ()), unparsed=((at, end),))
        # Numba takes a function that returns a value for a device function, whatever it is told.
        returns = any(isinstance(n, ir.Jump) and n.value for n in ir.walk(code.body))
        is_helper = (returns or _is_device(jit)) and numba_name(script, jit) != "reduce"
        header = "__device__ numba" if is_helper else "__global__ numba"
        name, text = function.name, script.lexed.masked[at:end]
        lines = count_code_lines(re.sub(r'(?m)^\s*r?" *"\s*$', "", text))
        self.lowered.append(
            define(
                Kind.FUNCTION, name.value, script.span(name)[0], code,
                header=header, scope=scope, lines=lines,
            )
        )  # fmt: skip
        starts = [at + line.start() for line in re.finditer(r"(?m)^[ \t]*[^\s\"]", text)]
        self._found.code += starts
        self._found.cuda.append(at)

    def _host(self, scope: Scope, function: cst.FunctionDef) -> Definition | None:
        host = Host(self._script, self._constants, scope, self._handles)
        at = self._script.span(function.name)[0]
        try:
            code = host.function(function)
        except RecursionError:
            self._too_deep(at)
            return None
        self._fields |= {(scope.owner, name): place for name, place in host.fields.items()}
        size = count_code_lines(self._script.lexed.masked[code.body.at : code.body.end]) + 1
        made = define(Kind.FUNCTION, function.name.value, at, code, scope=scope.owner, lines=size)
        self._add(made, host)
        return made

    def _top_level(self, chunks: Sequence[Chunk], shared: set[str]) -> None:
        """The module's own code is one function. What others use of it is global."""
        script = self._script
        # Looking a name up parses the statements that bind it.
        for node, scope in [pair for chunk in chunks for pair in chunk.nodes]:
            script.bindings(node, scope)
        own = [chunk for chunk in script.chunks if not chunk.owner]
        statements = [
            s for c in own for s in c.statements or () if not isinstance(s, cst.FunctionDef)
        ]
        if not statements:
            return
        host = Host(script, self._constants, script.module, self._handles)
        bindings = script.module.bindings
        buffers = {
            name: found[0].at
            for name, found in bindings.items()
            if name in shared and found and isinstance(found[0].value, cst.Call)
        }
        buffers = {n: at for n, at in buffers.items() if not self._constants.is_taken(n)}
        host.declared.update(buffers)
        at = script.span(statements[0])[0]
        try:
            code = ir.Code(host.whole(statements, (at, script.span(statements[-1])[1])))
        except RecursionError:
            self._too_deep(at)
            return
        if host.sites or buffers:
            self.lowered += (variable(name, place) for name, place in buffers.items())
            self._add(define(Kind.FUNCTION, _TOP_LEVEL, at, code, lines=len(statements)), host)

    def _add(self, definition: Definition, host: Host) -> None:
        self.lowered.append(definition)
        self._found.code += host.sites
        self._found.cuda += host.sites

    def _too_deep(self, at: int) -> None:
        self._found.notes.append(Note("gap", "this Python is nested too deeply", at, at + 1))

    def _add_fields(self) -> None:
        methods = {(each.scope, each.name) for each in self.lowered}
        for owner, at in {owner: at for (owner, _), at in self._fields.items()}.items():
            self.lowered.append(define(Kind.TYPE, owner, at, ir.Code(ir.Block(at, at, ()))))
        fields = ((key, at) for key, at in self._fields.items() if key not in methods)
        self.lowered += [variable(name, at, owner) for (owner, name), at in fields]


def _is_device(jit: cst.CSTNode) -> bool:
    given = argument(jit, None, "device") if isinstance(jit, cst.Call) else None
    return bool(given and last_name(given) == "True")


def _imports(lexed: Lexed, definitions: Sequence[Definition]) -> Iterator[Include]:
    """The project's modules that kernels and launches may draw on, as headers."""
    if not lexed.imports_from("numba"):
        return
    used = {word.strip(".(") for each in definitions for word in each.mentions.split()}
    paths = set()
    for name, dotted in lexed.imports.items():
        if dotted.partition(".")[0] not in _LIBRARIES:
            up = "../" * max(len(dotted) - len(dotted.lstrip(".")) - 1, 0)
            parts = dotted.lstrip(".").split(".")
            paths.add(up + "/".join(parts[:-1] if name in used and parts[:-1] else parts))
    yield from (Include(f"{path}.py", False, 0) for path in sorted(paths))
