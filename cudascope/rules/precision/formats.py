"""FP8, bfloat16, and the functions that fast math breaks."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiUse
from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.files import File, Symbol
from cudascope.rules.framework.repeats import MAX_RELATED, first_on_each_line, one_per_line
from cudascope.rules.precision import rules

_BFLOAT16 = ("__nv_bfloat16", "nv_bfloat16")
_TANH = ("tanh", "tanhf", "__tanhf", "htanh")
_SPECIAL_TESTS = ("isnan", "isinf", "isfinite", "__isnanf", "__isinff", "__hisnan", "__hisinf")
_CLAMPS = ("fminf", "fmin", "min", "clamp")
#: The largest E4M3 value in NVIDIA's encoding. E5M2 ends at the same value in both.
_E4M3_MAX = 448
_LIMITS = ("448", "448f", "448F")
_FP8_NAME = re.compile(r"fp?8|e4m3|e5m2", re.IGNORECASE)
_ENCODERS = re.compile(r"__nv_cvt_\w+_to_fp8")
_DECODERS = re.compile(r"__nv_cvt_fp8\w*_to_")


def fp8_encodings(context: Context) -> Iterator[Hazard]:
    """One for each definition, and for each set of targets that compiles a part of it."""
    uses: dict[tuple[Symbol, int], list[ApiUse]] = defaultdict(list)
    for use in context.apis.where(lambda api: api.topic == "fp8"):
        symbol = use.frame.symbol
        uses[symbol, use.mask & context.program.compiled(symbol, use.name.at)].append(use)
    limited = _with_limit(context) if uses else set()
    for (symbol, mask), found in uses.items():
        first = found[0]
        frame, name = first.frame, first.name
        limits = (n for n in frame.body.all(ir.Number) if n.value == _E4M3_MAX)
        related = [related_at(frame, each, "the largest value of this encoding") for each in limits]
        related += [related_at(frame, use.name, f"`{use.name.id}`") for use in found]
        yield context.hazard(
            rules.FP8,
            frame,
            name,
            f"`{name.id}` is FP8 in NVIDIA's encoding.",
            mask=mask,
            facts={"name": name.id, "exposed": symbol in limited or _shows_bytes(context, frame)},
            related=one_per_line(related, symbol.locate(name.at, name.end)),
        )


def _with_limit(context: Context) -> set[Symbol]:
    """The code that holds the encoding's largest value, or names something small that does."""
    mentions = context.program.mentions
    holders = mentions.of(_LIMITS)
    return {*holders, *context.program.users(s for s in holders if s.definition.lines <= 12)}


def _shows_bytes(context: Context, frame: Frame) -> bool:
    """Whether raw bytes show that they meet a second encoding.

    Bytes that the file only reads were made elsewhere. Those that it only makes count if a kernel
    puts them out, or if the file has a conversion of its own too.
    """
    body, symbols = frame.body, frame.symbol.file.symbols
    stored = {store.target for store in body.all(ir.Assign)}
    raw = {member in stored for member in body.all(ir.Member) if member.field == "__x"}
    texts = [each.definition.mentions for each in symbols]
    own = frame.symbol.definition.mentions
    reads = raw == {True} or bool(_DECODERS.search(own) and not any(map(_ENCODERS.search, texts)))
    makes = raw == {False} or bool(_ENCODERS.search(own) and not any(map(_DECODERS.search, texts)))
    is_kernel = frame.symbol in context.program.kernel_numbers
    return reads or (makes and (is_kernel or any(map(_converts_by_hand, symbols))))


def _converts_by_hand(symbol: Symbol) -> bool:
    text = symbol.definition.text
    return bool(_FP8_NAME.search(symbol.name)) and ">>" in text and "__nv_" not in text


def bfloat16_types(context: Context) -> Iterator[Hazard]:
    for word in _BFLOAT16:
        by_file: dict[File, list[Symbol]] = defaultdict(list)
        for symbol in context.symbols([word, f"{word}2"]):
            by_file[symbol.file].append(symbol)
        for symbols in by_file.values():
            frames = map(context.resolver.frame, symbols[:MAX_RELATED])
            uses = [
                (name, frame, mask)
                for frame in frames
                for name in (frame.body.named(word) or frame.body.named(f"{word}2"))[:1]
                if (mask := native_mask(context.resolver, name, frame))
            ]
            for name, frame, mask in uses[:1]:
                yield context.hazard(
                    rules.BFLOAT16,
                    frame,
                    name,
                    f"This file uses `{word}`.",
                    mask=mask,
                    subject=word,
                    facts={"name": word},
                    related=[
                        related_at(scope, each, "used here too") for each, scope, _ in uses[1:]
                    ],
                    holders=symbols,
                )


def fast_math(context: Context) -> Iterator[Hazard]:
    return first_on_each_line(_fast_math(context))


def _fast_math(context: Context) -> Iterator[Hazard]:
    for frame in context.device_frames([*_TANH, *_SPECIAL_TESTS]):
        for call in frame.body.all(ir.Call):
            if call.name not in (*_TANH, *_SPECIAL_TESTS) or not isinstance(call.callee, ir.Name):
                continue
            mask = native_mask(context.resolver, call.callee, frame)
            if not mask or not call.args or not context.on_device(call, frame):
                continue
            if call.name not in _TANH:
                message = f"`{call.name}` looks for a value that fast math assumes away."
            elif _is_bounded(context, call.args[0], frame):
                continue
            else:
                message = f"Nothing bounds the argument of `{call.name}`."
            types = context.types.of(call.args[0], frame)
            is_double = {each.name for each in types} == {"double"} and call.name != "tanhf"
            around = (each for each in frame.body.ancestors(call) if isinstance(each, ir.Call))
            facts: dict[str, str | bool] = {
                "name": call.name,
                "double": is_double,
                "asserted": any("assert" in each.name.lower() for each in around),
            }
            yield context.hazard(rules.FAST_MATH, frame, call, message, mask=mask, facts=facts)


def _is_bounded(context: Context, node: ir.Node, frame: Frame, depth: int = 0) -> bool:
    if isinstance(node, ir.Call):
        inner = node.args if node.name in ("fmaxf", "fmax", "max") else ()
        return node.name in _CLAMPS or any(_is_bounded(context, a, frame, depth) for a in inner)
    if isinstance(node, ir.Name) and depth < 3:
        latest = list(context.resolver.definitions(node, frame))[-1:]
        return any(_is_bounded(context, *each, depth + 1) for each in latest)
    return context.values.exact(node, frame) is not None
