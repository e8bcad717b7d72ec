"""The versions of a job, and their order."""

import re

from tjc.diagnostics import Report
from tjc.syntax import tree

FIRST_VERSION = "0.1"
_VERSION = re.compile(r"(0|[1-9][0-9]{0,8})(\.(0|[1-9][0-9]{0,8})){0,2}")

Rank = tuple[int, ...]


def rank(version: str) -> Rank:
    """Numeric, so 0.10 follows 0.9, and 1 is 1.0. Empty for a malformed version."""
    if not _VERSION.fullmatch(version):
        return ()
    return (*map(int, version.split(".")), 0, 0)[:3]


def _setting(job: tree.Job) -> tree.Node | None:
    named = (it for it in job.settings if it.name and it.name.text == "version")
    return next((it.value for it in named), None)


def version_of(job: tree.Job) -> str:
    node = _setting(job)
    if node is None:
        return FIRST_VERSION
    return node.value if isinstance(node, tree.String) else ""


def rank_of(job: tree.Job) -> Rank:
    return rank(version_of(job))


def check_version(job: tree.Job, report: Report) -> None:
    """What is not text at all is refused with the job's other settings."""
    node = _setting(job)
    if isinstance(node, tree.String | tree.FormatString) and not rank_of(job):
        refuse_malformed(node, version_of(job), report)


def refuse_malformed(node: tree.Node, written: str, report: Report) -> None:
    numbers = re.findall(r"[0-9]+", written)
    meant = ".".join(it.lstrip("0") or "0" for it in numbers)
    hint = 'write up to three numbers with dots between them, as in "0.2"'
    hint = f'did you mean "{meant}"?' if rank(meant) else hint
    report.error(node.span, "this is not a version", hint)


def refuse_doubled(
    job: tree.Job, first: tree.Job, latest: Rank, report: Report
) -> None:
    name, (major, minor, _) = job.name, latest
    what = f"version {version_of(job)} of " if _setting(job) or _setting(first) else ""
    report.error(
        name.span,
        f"{what}the job `{name.text}` is given twice",
        f'rename or remove one, or give it `version="{major}.{minor + 1}"`',
        (first.name.span, "first given here"),
    )
