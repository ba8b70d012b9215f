"""A check's result as JUnit XML: a test case for its outcome, and one for each stored failure."""

import re
from pathlib import Path
from xml.etree import ElementTree

from carla_ast.regression.cases import CheckResult, Status
from carla_ast.support.atomic import replacing

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # a planner's log may hold colour codes
_TAGS = {Status.FAILING: "failure", Status.CHANGED: "failure", Status.FAULT: "error", Status.UNSETTLED: "skipped"}
_OUTCOME_TAGS = {"failures": "failure", "inconclusive": "error"}


def write_junit(result: CheckResult, suite_name: str, path: Path) -> None:
    root, summary = ElementTree.Element("testsuites"), result.summary
    suite = ElementTree.SubElement(root, "testsuite", name=_text(suite_name))
    ElementTree.SubElement(
        ElementTree.SubElement(suite, "properties"), "property", name="outcome", value=result.outcome
    )
    reasons = [f"It breaks {one.rule}. {one.account}" for one in result.violations] or summary.doubts
    _add(suite, "carla-ast check", "outcome", _OUTCOME_TAGS.get(result.outcome), result.outcome, "\n".join(reasons))
    for case in result.cases:
        _add(suite, case.finding, f"episode {case.episode}", _TAGS.get(case.status), case.status.value, case.detail)
    for total, path_in_suite in (
        ("tests", ""),
        ("failures", "/failure"),
        ("errors", "/error"),
        ("skipped", "/skipped"),
    ):
        suite.set(total, str(len(suite.findall(f"testcase{path_in_suite}"))))
    ElementTree.indent(root)
    with replacing(path) as draft:
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def _add(suite: ElementTree.Element, group: str, name: str, tag: str | None, message: str, detail: str) -> None:
    test = ElementTree.SubElement(suite, "testcase", classname=_text(group), name=name)
    if tag:
        ElementTree.SubElement(test, tag, message=message).text = _text(detail)


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
