"""Diagnostics for people, for programs and for GitHub."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tjc.cli.shared import show
from tjc.diagnostics import Diagnostic, Severity
from tjc.source import Span


@dataclass(frozen=True)
class Finding:
    """Something to say of a whole file."""

    severity: Severity
    path: Path
    message: str
    hint: str


def report(
    form: str, diagnostics: Sequence[Diagnostic], findings: Sequence[Finding] = ()
) -> int:
    """Gives the exit status."""
    records = [*map(_record, diagnostics), *map(_file_record, findings)]
    if form == "json":
        print(json.dumps(records))
    elif form == "github":
        sys.stdout.writelines(map(_annotation, records))
    else:
        show(diagnostics)
        for it in findings:
            print(f"{it.severity}: {it.message}; {it.hint}", file=sys.stderr)
    return int(any(it["severity"] == "error" for it in records))


def _place(span: Span) -> dict[str, Any]:
    end = min(span.end, len(span.file.text))
    last = Span(span.file, end, end)
    return {
        "file": str(span.file.shown_path),
        "line": span.line,
        "column": span.column,
        "end_line": last.line,
        "end_column": last.column,
    }


def _record(it: Diagnostic) -> dict[str, Any]:
    return {
        "severity": it.severity,
        "message": it.message,
        "hint": it.hint,
        **_place(it.span),
        "related": [{"message": label, **_place(span)} for span, label in it.related],
    }


def _file_record(it: Finding) -> dict[str, Any]:
    return {
        "severity": it.severity,
        "message": it.message,
        "hint": it.hint,
        "file": str(it.path),
        **dict.fromkeys(("line", "column", "end_line", "end_column")),
        "related": [],
    }


def _annotation(record: dict[str, Any]) -> str:
    """GitHub wants paths from the checkout's top, and columns only within one line."""
    file = os.path.relpath(record["file"], os.environ.get("GITHUB_WORKSPACE") or ".")
    place = {"file": Path(file).as_posix(), "line": record["line"]}
    if record["line"] == record["end_line"]:
        place |= {"col": record["column"], "endColumn": record["end_column"]}
    else:
        place |= {"endLine": record["end_line"]}
    lines = [record["message"]]
    lines += [f"{it['file']}:{it['line']}: {it['message']}" for it in record["related"]]
    lines += [f"hint: {record['hint']}"] * bool(record["hint"])
    properties = ",".join(
        f"{key}={_escaped(str(value), ':,')}" for key, value in place.items() if value
    )
    level = "notice" if record["severity"] == "note" else record["severity"]
    message = _escaped("\n".join(lines))
    return f"::{level} {properties}::{message}\n"


def _escaped(text: str, more: str = "") -> str:
    return text.translate({ord(it): f"%{ord(it):02X}" for it in "%\r\n" + more})
