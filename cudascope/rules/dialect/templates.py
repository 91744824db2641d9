"""Dependent names without the keyword that tells a compiler what they are."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.dependent_names import missing_keywords
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import File
from cudascope.rules.dialect.common import gpu_files
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

_PLAN = (
    "struct Plan {\n"
    "  using Sum = float;\n"
    "  template <int N> __device__ float scale(float v) { return N * v; }\n"
    "};\n"
    "template <class P> __global__ void apply(P plan, float *x) {\n"
)
DEPENDENT_NAME = Rule(
    id="dependent-name",
    category="dialect",
    title="Missing `typename` or `template`",
    explanation=(
        "Inside a template, C++ takes `P::Sum` for a value and the `<` of `plan.scale<2>` for a "
        "comparison, unless a keyword says otherwise. nvcc corrects that in a call once it knows "
        "`P`, and clang doesn't."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(_PLAN + "  *x = P::Sum(1);\n}\n"),
        Example(_PLAN + "  *x = plan.scale<2>(*x);\n}\n"),
    ),
    quiet=(Example(_PLAN + "  *x = typename P::Sum(1) + plan.template scale<2>(*x);\n}\n"),),
)


@check(DEPENDENT_NAME, over=gpu_files, merge=fold_by_cause)
def dependent_names(context: Context, file: File) -> Iterator[Hazard]:
    for keyword, member, node, frame in missing_keywords(context, file):
        kind = "type" if keyword == "typename" else "template"
        yield context.hazard(
            DEPENDENT_NAME,
            frame,
            node,
            f"`{member}` is a {kind} that depends on a template parameter, and lacks `{keyword}`.",
            subject=keyword,
            cause=keyword,
            facts={"keyword": keyword},
        )
