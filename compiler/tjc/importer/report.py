"""What came of an import, for people and for programs."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tjc.importer.parts import Todo

CONVERTED, NEEDS_WORK, FAILED = "converted", "needs_work", "failed"
_CAUSES_SHOWN = 10


@dataclass
class ImportedJob:
    name: str
    source: str
    output: str | None
    todos: list[Todo]
    differences: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # Environment variables to set.
    causes: set[str] = field(default_factory=set)  # Its own and its children's.

    @property
    def status(self) -> str:
        return (
            FAILED if self.output is None else NEEDS_WORK if self.todos else CONVERTED
        )


@dataclass
class ImportReport:
    jobs: list[ImportedJob]
    path: Path  # Of its Markdown.

    def as_json(self) -> str:
        jobs = [
            {
                "name": it.name,
                "source": it.source,
                "output": it.output,
                "status": it.status,
                "todos": list(map(str, it.todos)),
                "differences": it.differences,
                "secrets": it.secrets,
            }
            for it in self.jobs
        ]
        return json.dumps({"jobs": jobs}, indent=2)

    def causes(self) -> list[tuple[str, int]]:
        """With the number of jobs that each blocks, most first."""
        return Counter(
            it for job in self.jobs for it in sorted(job.causes)
        ).most_common()

    def summary(self, most_causes: int | None = _CAUSES_SHOWN) -> str:
        counts, total = Counter(it.status for it in self.jobs), len(self.jobs)
        done = f"{counts[CONVERTED]} of {total} jobs converted ({100 * counts[CONVERTED] // total}%)"
        lines = [f"{done}; {counts[NEEDS_WORK]} need work, {counts[FAILED]} failed."]
        if causes := self.causes()[:most_causes]:
            lines += ["", "Jobs blocked, by cause:", ""]
            lines += [f"- {count}: {cause}" for cause, count in causes]
        return "\n".join(lines)

    def as_markdown(self) -> str:
        lines = ["# Import report", "", self.summary(None)]
        for job in sorted(self.jobs, key=lambda it: it.status == CONVERTED):
            lines += ["", f"## {job.name}: {job.status.replace('_', ' ')}", ""]
            lines.append(
                f"`{job.source}`" + f" became `{job.output}`." * bool(job.output)
            )
            sections = {
                "To do": map(str, job.todos),
                "Differs from Talend on purpose": job.differences,
                "Secrets to set in the environment": job.secrets,
            }
            for title, entries in sections.items():
                if listed := [f"- {_plain(it)}" for it in entries]:
                    lines += ["", f"{title}:", "", *listed]
        return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return re.sub(r"[<\[]", r"\\\g<0>", " ".join(text.split()))
