"""Calls into NVIDIA's libraries."""

import re
from collections.abc import Iterator

from cudascope.analysis.apis.host_thrust import runs_on_host
from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import translator_of
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.api_hazards import at_use
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold
from cudascope.targets import CORE_LIBRARIES, LIBRARIES, ApiName

LIBRARY_CALL = Rule(
    id="library-call",
    category="library",
    title="Use of an NVIDIA library",
    explanation=(
        "Each library needs a counterpart on the target. Some have one with the same API, some one "
        "that does a like job through another API, and some have none. Even a close counterpart "
        "lacks particular functions and options, so each used name is checked."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "void scale(cublasHandle_t h, float *x, float a) { cublasSscal(h, 64, &a, x, 1); }\n"
        ),
        Example(
            "void order(int *first, int *last) { thrust::sort(thrust::device, first, last); }\n"
        ),
    ),
    quiet=(
        Example("void cublasScaleAll(float *x) {}\nvoid run(float *x) { cublasScaleAll(x); }\n"),
    ),
)

_SET_UP = re.compile(r"Create|Destroy|Init|Finalize|Free|[GS]et[A-Z]|Error|Group(?:Start|End)")


@check(LIBRARY_CALL)
def library_calls(context: Context) -> Iterator[Hazard]:
    uses = context.apis.where(_is_library)
    essential = [use for use in uses if _does_work(use) or _is_lacked(context, use.api)]
    # A library that the code only holds handles of is still a dependency.
    reported = {use.api.library for use in essential}
    handles = [use for use in uses if use.api.kind == "type" and use.api.library not in reported]
    first_uses = {use.api.library: use for use in reversed(handles)}
    hazards = (_hazard(context, use) for use in (*essential, *first_uses.values()))
    return fold(context, hazards, lambda hazard: (hazard.facts["name"], hazard.facts["on_host"]))


def _is_library(api: ApiName) -> bool:
    """Whether an API is a library's and has no topic, which would give it a rule of its own."""
    return api.library not in CORE_LIBRARIES and not api.topic


def _does_work(use: ApiReference) -> bool:
    """Whether a use is more than a handle or an enumerator, which come with every call."""
    is_class = "::" in use.api.name and bool(use.name.args)
    is_passed = use.api.listed and use.api.kind == "function"
    return bool(use.call) or is_class or is_passed


def _role(use: ApiReference) -> str:
    """What a use is for, so that a report can show the library's work before its set-up."""
    if not _does_work(use) and use.api.kind in ("type", "constant"):
        return "declaration"
    return "set-up" if _SET_UP.search(use.api.name) else "work"


def _is_lacked(context: Context, api: ApiName) -> bool:
    """Whether a target lacks a plain name, or has any name under one that no translator gives it.

    Otherwise a name in a namespace is judged with the calls there.
    """
    return any(target.is_left(api) for target in context.targets) or (
        "::" not in api.name and context.is_lacked(api)
    )


def _hazard(context: Context, use: ApiReference) -> Hazard:
    library = use.api.library
    title = LIBRARIES[library]
    role = _role(use)
    what = f"a {use.api.kind}" if role == "declaration" else "part"
    message = f"`{use.api.name}` is {what} of {title}."
    translator = translator_of(context, use.frame.symbol.file)
    facts: dict[str, str | bool] = {"library": library, "role": role, "translator": translator}
    facts["on_host"] = runs_on_host(use)
    return at_use(context, LIBRARY_CALL, use, message, facts=facts, subject=title, cause=library)
