"""Random edits of source files, and a comparison of a rescan with a scan that has no history."""

import os
import re

import cudascope
from cudascope.render import scan_json

WORD = re.compile(r"\b[A-Za-z_]\w{2,}\b")
NUMBER = re.compile(r"\b\d+\b")
FUNCTION = re.compile(r"^(?:template.*\n)?[A-Za-z_][^\n;#]*\([^;{]*\{\n(?:.*\n){1,80}?\}\n", re.M)
STATEMENTS = (
    "__syncthreads();",
    "__syncwarp();",
    "int lane = threadIdx.x % 32;",
    "if (threadIdx.x > 7) return;",
    "double wide = 0.5;",
    "{0}({1});",
    "{0}<<<1, 32>>>({1});",
    "cudaMemcpy({0}, {1}, 64, cudaMemcpyHostToDevice);",
    'asm("vote.any.pred p, q;");',
)
DECLARATIONS = (
    "// a comment",
    "using {0} = {1};",
    "typedef double {0};",
    "constexpr int {0} = 32;",
    "struct {0} {{ __device__ int {1}() {{ return __ballot_sync(~0u, 1); }} }};",
    "__device__ int {0}(int v) {{ return __shfl_sync(~0u, v, warpSize - 1); }}",
    "__global__ void added_{0}(int *p) {{ {0}(p); {1}(p); }}",
    "void {0}(float *p);",
    "#define {0} 32",
)


def edited(text, random):
    """The text after one edit, of a kind that changes what other files mean more than most do."""
    words = WORD.findall(text) or ["name"]
    names = random.choice(words), random.choice(words)

    def change(pattern, new):
        found = list(re.finditer(pattern, text))
        match = random.choice(found) if found else None
        return text[: match.start()] + new(match[0]) + text[match.end() :] if match else text + "\n"

    declaration = random.choice(DECLARATIONS).format(*names) + "\n"
    statement = random.choice(STATEMENTS).format(*names)
    return random.choice(
        [
            lambda: change(WORD, lambda _: names[0]),
            lambda: change(NUMBER, lambda _: random.choice(["32", "16", "1024"])),
            lambda: change(r"(?m)^[^#\n].*;\n", lambda _: ""),
            lambda: change(r"\) \{\n", lambda old: f"{old}{statement}\n"),
            lambda: change(r"(?m)^\};?\n", lambda old: old + declaration),
            lambda: change(FUNCTION, lambda _: ""),
            lambda: change(FUNCTION, lambda old: old + old),
            lambda: change(FUNCTION, lambda old: f"#ifndef __CUDACC__\n{old}#endif\n"),
            lambda: change(r"__(?:device|global|host)__", lambda _: ""),
            lambda: "// a comment\n" + text,
            lambda: text + declaration,
        ]
    )()


def rearrange(root, random):
    """Adds, removes or renames a file under a folder, or adds or removes an include."""
    paths = sorted(each for each in root.rglob("*") if each.suffix in (".cu", ".cuh", ".h"))
    path, other, third = (random.choice(paths) for _ in range(3))
    text = path.read_text()
    new = path.with_name(f"new{random.randrange(10**6)}{random.choice(['.cu', '.cuh'])}")

    def include(header):
        return f'#include "{os.path.relpath(header, path.parent)}"\n'

    words = WORD.findall(other.read_text()) or ["name"]
    declaration = random.choice(DECLARATIONS).format(*random.choices(words, k=2)) + "\n"
    old = random.choice(re.findall(r'#include ".*\n', text) or [""])
    random.choice(
        [
            lambda: path.write_text(include(other) + text),
            lambda: path.write_text(text.replace(old, "")),
            lambda: path.write_text(text.replace(old, include(other), 1)),
            lambda: new.write_text(include(other) + include(third)),
            lambda: new.write_text(declaration + include(other)),
            lambda: (new.write_text(declaration), path.write_text(include(new) + text)),
            lambda: new.write_text(edited(text, random)),
            lambda: path.rename(new),
            lambda: paths[1:] and path.unlink(),
        ]
    )()


def taken_apart(text):
    """A file for each top-level statement, so that whatever one depends on is in another."""
    parts, depth = [""], 0
    for line in text.splitlines(keepends=True):
        code = line.partition("//")[0].strip()
        parts[-1] += line
        depth += code.count("{") - code.count("}")
        depth += code.startswith("#if") - code.startswith("#endif")
        if not depth and (code.endswith((";", "}")) or code.startswith("#")) and code[-1] != "\\":
            parts.append("")
    return {
        f"part{number:03}.cuh": f'#include "part{number - 1:03}.cuh"\n' * bool(number) + part
        for number, part in enumerate(parts)
    }


def outcome(root, **options):
    """The report and the result of every batch, which shows a stale one that the report hides."""
    assessment = cudascope.scan(root, all=True, **options)
    context = assessment.evidence._context
    results = {
        f"{name} {key.hex()}": batch.result.encoded
        for (name, key), batch in context.runner._batches.items()
    }
    reached = context.call_graph.masks, context.call_graph._edges
    return {"report": scan_json.render(assessment), "reached": reached, **results}, context


def differences(one, other):
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))
