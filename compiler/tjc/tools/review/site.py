"""The pages of `tjc docs`. Each holds its own style and script, and loads nothing."""

import base64
import hashlib
import os
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from tjc.api import UsageError
from tjc.emit.quoting import printable
from tjc.ir.jobs import Job
from tjc.tools.review.diagram import Diagram, call_diagram, job_diagram
from tjc.tools.review.explanation import child_contexts, engine_choices
from tjc.tools.review.lineage_table import LineageTables
from tjc.tools.review.listing import Listing
from tjc.tools.review.project import Project, load_project
from tjc.tools.review.source_map import place_of
from tjc.tools.review.svg import as_svg

INDEX, JOBS = "index.html", "jobs"


def site_pages(path: str, engine: str = "python") -> dict[str, str]:
    """Each page, by its path in the site."""
    project = load_project(path, engine)
    if masked := project.without_credentials():
        project = load_project(path, engine, masked)
    return _Site(project, Path(path).resolve()).pages()


def _asset(name: str) -> str:
    return files(__package__).joinpath("pages", name).read_text(encoding="utf-8")


def _picture(diagram: Diagram) -> str:
    try:
        return Markup(as_svg(diagram))
    except UsageError as error:
        return f"Not drawn: {error}."


class _Site:
    def __init__(self, project: Project, path: Path) -> None:
        self.project, self.tables = project, LineageTables(project)
        self.folder = path if path.is_dir() else path.parent
        self.jobs = sorted(project.jobs, key=lambda it: it.name.casefold())
        self.callers: dict[Job, list[Job]] = defaultdict(list)
        self.files: dict[Job, str] = {}
        namesakes: dict[str, int] = defaultdict(int)  # Among imported jobs.
        for job in self.jobs:
            namesakes[job.name.casefold()] += 1
            number = namesakes[job.name.casefold()]
            self.files[job] = job.name + f"-{number}" * (number > 1) + ".html"
            for child in job.children:
                self.callers[child].append(job)
        self.templates = jinja2.Environment(
            loader=jinja2.FunctionLoader(_asset),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        script = _asset("site.js")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        self.templates.filters["printable"] = printable
        self.templates.globals.update(
            project=self.folder.name if path.is_dir() else path.stem,
            style=Markup(_asset("site.css")),
            script=Markup(script),
            script_digest=digest,
            callers=self.callers,
            address=self.address,
            source_of=self.source_of,
        )

    def address(self, job: Job, component: str = "") -> str:
        fragment = f"#c-{quote(component, safe='')}" if component else ""
        return quote(self.files[job]) + fragment

    def source_of(self, job: Job) -> str:
        return Path(os.path.relpath(job.span.file.path, self.folder)).as_posix()

    def pages(self) -> dict[str, str]:
        calls = call_diagram({it: f"{JOBS}/{self.address(it)}" for it in self.jobs})
        index = self.templates.get_template("index.html.j2").render(
            jobs=self.jobs, graph=_picture(calls) if calls.edges else ""
        )
        pages = {f"{JOBS}/{self.files[job]}": self.job_page(job) for job in self.jobs}
        return pages | {INDEX: index}

    def job_page(self, job: Job) -> str:
        project, listing = self.project, Listing(self.project, job)
        links = {name: self.address(job, name) for name in job.components}
        return self.templates.get_template("job.html.j2").render(
            job=job,
            graph=_picture(job_diagram(project, job, links)) if links else "",
            engines=list(engine_choices(project, job)),
            values=project.context_values(job),
            handovers=list(child_contexts(project, job)),
            outputs=list(self.tables.of(job)),
            sources=list(listing.sources()),
            python=listing.python(),
            keys={
                name: listing.keys[place_of(it.span)]
                for name, it in job.components.items()
            },
        )
