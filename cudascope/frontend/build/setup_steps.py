"""Lowers a setup.py to the build IR. Only the flow of its strings into extensions matters."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from cudascope.model import build
from cudascope.model.build import Assign, Step, Test, Words

#: PyTorch calls ROCm `cuda` too, so `WITH_CUDA` or `torch.cuda.is_available()` holds on both.
_NVIDIA = re.compile(r"version\.cuda$|is_cuda$|(?i:nvidia)|CUDA_HOME")
_ENVIRONMENT = ("getenv", "environ.get")
_MAX_WORDS = 4000


def setup_steps(source: str) -> tuple[Step, ...]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _Lowering().block(ast.parse(source).body)
    except (SyntaxError, ValueError, RecursionError):
        return ()


class _Lowering:
    def __init__(self) -> None:
        #: Evaluating an expression adds the steps that have to come before its statement.
        self._steps: list[Step] = []
        self._function = ""

    def block(self, statements: Sequence[ast.stmt]) -> tuple[Step, ...]:
        outer, self._steps = self._steps, []
        for statement in statements:
            self._steps.extend(list(self._statement(statement)))
        steps, self._steps = self._steps, outer
        return tuple(steps)

    def _statement(self, node: ast.stmt) -> Iterator[Step]:
        match node:
            case ast.If():
                clauses = (_test(node.test), node.body), (build.ALWAYS, node.orelse)
                yield build.Choice(tuple((test, self.block(body)) for test, body in clauses))
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield Assign("set", name, self._words(node.value))
            case ast.Assign(targets=[target]) | ast.AugAssign(target=target):
                yield Assign("add", _root(target), self._words(node.value))
            case ast.Expr(
                ast.Call(ast.Attribute(target, "append" | "extend" | "insert" | "remove" as method))
            ):
                words = tuple(w for arg in node.value.args for w in self._words(arg))  # type: ignore[attr-defined]
                yield Assign("remove" if method == "remove" else "add", _root(target), words)
            case ast.Expr(value):
                self._words(value)
            case ast.FunctionDef(name=name):
                outer, self._function = self._function, name
                params = tuple(arg.arg for arg in node.args.args)
                yield build.Function(name, params, self.block(node.body))
                self._function = outer
            case ast.Return(value):
                yield Assign("export", self._function, self._words(value))
                yield build.Stop()
            case ast.Raise():
                yield build.Stop(fails=True)
            case ast.For():
                yield Assign("set", _root(node.target), self._words(node.iter))
                yield build.Choice(((build.UNKNOWN, self.block(node.body)),))
            case ast.With() | ast.Try() | ast.ClassDef():
                yield from self.block(node.body)

    def _words(self, node: ast.AST | None) -> Words:
        match node:
            case None | ast.Compare() | ast.BoolOp():
                return ("${.unknown}",)
            case ast.Constant(value):
                return tuple(str(value).split()[:_MAX_WORDS])
            case ast.Name(id=name):
                return (f"${{{name}}}",)
            case ast.JoinedStr(values):
                return self._joined(values, "")
            case ast.BinOp(left, ast.Div(), right):
                return self._joined([left, right], "/")
            case ast.BinOp(left, ast.Add(), right) if _is_text(left) or _is_text(right):
                return self._joined([left, right], "")
            case ast.Tuple([ast.Constant(str(name)), _]) if name.isupper():
                # An entry of `define_macros`.
                return (f"-D{name}",)
            case ast.IfExp():
                name = f".choice{node.lineno}.{node.col_offset}"
                sides = (_test(node.test), node.body), (build.ALWAYS, node.orelse)
                clauses = [
                    (test, (Assign("set", name, self._words(side)),)) for test, side in sides
                ]
                self._steps.append(build.Choice(tuple(clauses)))
                return (f"${{{name}}}",)
            case ast.comprehension():
                self._steps.append(Assign("set", _root(node.target), self._words(node.iter)))
                return ()
            case ast.ListComp() | ast.GeneratorExp():
                for generator in node.generators:
                    self._words(generator)
                return self._words(node.elt)
            case ast.Call():
                return self._call(node)
        return tuple(word for child in ast.iter_child_nodes(node) for word in self._words(child))

    def _call(self, call: ast.Call) -> Words:
        dotted = _dotted(call.func)
        name = dotted.rpartition(".")[2]
        if dotted.endswith(("path.join", "osp.join")) or name == "Path":
            return self._joined(call.args, "/")
        if dotted.endswith(_ENVIRONMENT):
            return ("${.unknown}",)
        if name in ("glob", "rglob") and isinstance(call.func, ast.Attribute) and call.args:
            folder = [] if dotted == "glob.glob" else [call.func.value]
            deeper = [ast.Constant("**")] * (name == "rglob")
            return self._joined([*folder, *deeper, call.args[0]], "/")
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        words = tuple(word for each in given for word in self._words(each))
        if name.endswith("Extension") or name == "load":
            self._steps.append(build.Compile(words))
            return ()
        if isinstance(call.func, ast.Attribute):
            return (*self._words(call.func.value), *words)
        self._steps.append(build.Call(name, words))
        return (*words, f"${{{name}}}")

    def _joined(self, parts: Sequence[ast.expr], glue: str) -> Words:
        found = [""]
        for position, part in enumerate(parts):
            words = self._words(part.value if isinstance(part, ast.FormattedValue) else part)
            joint = glue if position else ""
            found = [a + joint + b for a in found for b in words or ("",)][:_MAX_WORDS]
        return tuple(found)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr | ast.Constant)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _root(node: ast.expr) -> str:
    """The variable that `options["nvcc"]` or `self.sources` is part of."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ".other"


def _test(node: ast.expr) -> Test:
    match node:
        case ast.BoolOp(op, values):
            return Test("and" if isinstance(op, ast.And) else "or", parts=tuple(map(_test, values)))
        case ast.UnaryOp(ast.Not(), operand):
            return build.negated(_test(operand))
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as op], [right]):
            name = _switch(left)
            if not name or not isinstance(right, ast.Constant):
                return build.UNKNOWN
            test = Test("is", name, "" if right.value is None else str(right.value))
            return test if isinstance(op, ast.Eq | ast.Is) else build.negated(test)
    return Test("on", name) if (name := _switch(node)) else build.UNKNOWN


def _switch(node: ast.expr) -> str:
    """The name of the variable, function or environment variable that a test asks about."""
    name = _dotted(node.func if isinstance(node, ast.Call) else node)
    if isinstance(node, ast.Call) and node.args:
        first = node.args[0]
        is_named = name.endswith(_ENVIRONMENT) and isinstance(first, ast.Constant)
        name = str(getattr(first, "value", "")) if is_named else ""
    if "cuda" in name.lower() and not _NVIDIA.search(name):
        return ""
    return name.rpartition(".")[2]
