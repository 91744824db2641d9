"""Calls into NVIDIA's libraries."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.targets import CORE_LIBRARIES, LIBRARIES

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
RULES = (LIBRARY_CALL,)


def check(context: Context) -> Iterator[Hazard]:
    seen = set()
    for use in context.apis.uses:
        api = use.api
        if api.library in CORE_LIBRARIES or (api.topic and api.topic != "warp"):
            continue
        # Handles and enumerators come with every call: they matter only where a target lacks one.
        is_incidental = use.call is None and not (use.name.args and "::" in api.name)
        key = (use.frame.symbol, api.name)
        if is_incidental and (key in seen or not context.is_lacked(api)):
            continue
        seen.add(key)
        title = LIBRARIES[api.library]
        yield context.hazard(
            LIBRARY_CALL,
            use.frame,
            use.name,
            f"`{api.name}` is part of {title}.",
            mask=use.mask,
            subject=title,
            cause=api.library,
            facts={"library": api.library, "name": api.name},
        )
