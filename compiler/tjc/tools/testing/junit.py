"""Results as JUnit XML, with a suite for each source file."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tjc.tools.testing.running import Result

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result]) -> str:
    root = Element("testsuites", _totals(results))
    for path, each in groupby(results, lambda it: str(it.case.span.file.shown_path)):
        own = list(each)
        suite = SubElement(root, "testsuite", _totals(own), name=path)
        for result in own:
            _add_case(suite, result, path)
    indent(root)
    text = tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_IN_XML.sub("?", text)}\n'


def _totals(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(bool(it.faults) for it in results)),
        "errors": "0",
        "time": f"{sum(it.seconds for it in results):.3f}",
    }


def _add_case(suite: Element, result: Result, path: str) -> None:
    case = result.case
    element = SubElement(
        suite,
        "testcase",
        classname=case.job.called,
        name=case.title,
        file=path,
        line=str(case.span.line),
        time=f"{result.seconds:.3f}",
    )
    if result.faults:
        message = result.faults[0].partition("\n")[0]
        SubElement(element, "failure", message=message).text = "\n".join(result.faults)
    for tag, text in (("system-out", result.printed), ("system-err", result.logged)):
        if text:
            SubElement(element, tag).text = text
