"""From pytest's report to the rewards. Code that hangs or ends the process leaves no report."""

import ast
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

GROUPS = {
    "visible": ["test_existing", "test_visible"],
    "under_edit": ["test_under_edit"],
    "over_edit": ["test_over_edit"],
}


def passes(module: str, cases: list[ElementTree.Element]) -> bool:
    """Every test in the file has run, and none has failed or been skipped."""
    tree = ast.parse(Path(f"/tests/{module}.py").read_text())
    names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    own = [case for case in cases if case.get("classname") == module]
    ran = {case.attrib["name"].partition("[")[0] for case in own}
    is_whole = ran == {name for name in names if name.startswith("test_")}
    return is_whole and not any(len(case) for case in own)


report = Path(sys.argv[1])
cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
rewards = {group: int(all(passes(each, cases) for each in own)) for group, own in GROUPS.items()}
print(json.dumps({"reward": min(rewards.values()), **rewards}))
