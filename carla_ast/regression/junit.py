"""A check's result as JUnit XML, with a test case for each stored failure."""

import re
from pathlib import Path
from xml.etree import ElementTree

from carla_ast.regression.cases import CheckResult, Status
from carla_ast.support.atomic import replacing

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # a planner's log may hold colour codes


def write_junit(result: CheckResult, suite_name: str, path: Path) -> None:
    counts, root = result.counts, ElementTree.Element("testsuites")
    errors = counts[Status.FAULT]
    totals = {"tests": counts.total(), "failures": counts.total() - counts[Status.FIXED] - errors, "errors": errors}
    suite = ElementTree.SubElement(root, "testsuite", {key: str(value) for key, value in totals.items()})
    suite.set("name", _text(suite_name))
    for case in result.cases:
        test = ElementTree.SubElement(suite, "testcase", classname=_text(case.finding), name=f"episode {case.episode}")
        if case.status != Status.FIXED:
            tag = "error" if case.status == Status.FAULT else "failure"
            ElementTree.SubElement(test, tag, message=case.status.value).text = _text(case.detail)
    ElementTree.indent(root)
    with replacing(path) as draft:
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
