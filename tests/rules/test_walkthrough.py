"""The rule that CONTRIBUTING.md adds has to work as it is printed."""

import re
from pathlib import Path

from cudascope.model.settings import Settings
from cudascope.pipeline.run import linked
from cudascope.rules.framework.run import find_hazards

GUIDE = Path(__file__).parents[2] / "CONTRIBUTING.md"


def test_the_rule_in_the_guide_tells_its_examples_apart(tmp_path):
    (source,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    module = {}
    # It borrows an id for which the targets have cases.
    exec(source.replace("wide-shuffle", "warp-intrinsic"), module)
    rule = module["WIDE_SHUFFLE"]

    def found(example):
        (tmp_path / example.file).write_text(example.code)
        context = linked(tmp_path, Settings())
        return [hazard.rule for hazard in find_hazards(context, [module["wide_shuffles"]])]

    assert [found(each) for each in (*rule.fires, *rule.quiet)] == [[rule.id], []]
