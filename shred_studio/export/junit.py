"""A check's report as JUnit XML: a suite for each scenario, and a case for each of its checks."""

import re
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from shred_learn.experiments.check import CheckReport, CheckResult, Verdict
from shred_sim.files import write_whole

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # not even as a character reference

Explain = Callable[[Verdict, CheckResult], list[str]]  # a failure, in lines of which the first sums it up


def save_junit(report: CheckReport, explain: Explain, path: Path) -> None:
    root = Element("testsuites", name=_legal(f"shred-studio check: {report.policy}"))
    for verdict in report.scenarios:
        suite = _add(root, "testsuite", name=verdict.name, file=verdict.source)
        for result in verdict.checks:
            case = _add(suite, "testcase", classname=verdict.source, name=result.check)
            if not result.passed:
                lines = explain(verdict, result)
                _add(case, "failure", "\n".join(lines), message=lines[0])
        if verdict.warnings:
            _add(suite, "system-err", "\n".join(verdict.warnings))
    unjudged = [("error", each["source"], each["cause"]) for each in report.skipped]
    for outcome, source, cause in unjudged + [("skipped", source, "has no checks") for source in report.unchecked]:
        case = _add(_add(root, "testsuite", name=source, file=source), "testcase", classname=source, name="checks")
        _add(case, outcome, message=cause)
    for group in (root, *root):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            group.set(name, str(len(group.findall(f".//{tag}"))))
    ElementTree.indent(root)
    write_whole(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = ElementTree.SubElement(parent, tag, {name: _legal(value) for name, value in attributes.items()})
    element.text = _legal(text)
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
