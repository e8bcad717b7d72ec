"""A whole import: find, convert, write, check."""

import re
import zipfile
from pathlib import Path, PurePosixPath

from tjc.api import PathLike, UsageError
from tjc.importer.checking import errors_in
from tjc.importer.finding import find_projects
from tjc.importer.job import JobConversion
from tjc.importer.model import Project
from tjc.importer.naming import Names
from tjc.importer.parts import Todo
from tjc.importer.project import ProjectConversion
from tjc.importer.report import ImportedJob, ImportReport

REPORT = "import-report.md"


def import_project(
    path: PathLike, output: PathLike, *, overwrite: bool = False
) -> ImportReport:
    """Write .tdsl for a Talend workspace, project, exported zip or .item file."""
    try:
        projects = find_projects(Path(path))
    except (OSError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"cannot read {path}: {getattr(error, 'strerror', error)}"
        ) from None
    if not projects:
        raise UsageError(f"there is no Talend job in {path}")
    files: dict[PurePosixPath, str] = {}
    jobs: dict[JobConversion, ImportedJob] = {}
    for folder, source in _folders(projects).items():
        project = ProjectConversion(source)
        project.name = project.name or Path(path).resolve().stem.upper()
        project.convert()
        files |= {folder / name: text for name, text in project.files.items()}
        jobs |= {it: _outcome(it, folder) for it in project.jobs.values()}
    _write(Path(output), files, overwrite)
    _check(Path(output), jobs)
    report = ImportReport(
        [it for job, it in jobs.items() if not job.process.is_joblet],
        Path(output, REPORT),
    )
    report.path.write_text(report.as_markdown(), encoding="utf-8")
    return report


def _folders(projects: list[Project]) -> dict[PurePosixPath, Project]:
    if not projects[1:]:
        return {PurePosixPath(): projects[0]}
    names = Names()
    return {
        PurePosixPath(names.fresh(it.folder.name or "project")): it for it in projects
    }


def _outcome(job: JobConversion, folder: PurePosixPath) -> ImportedJob:
    fault, source = job.project.faults.get(job.process), str(job.process.item.source)
    todos = [Todo("", fault)] if fault else list(dict.fromkeys(job.todos))
    output = None if fault else str(folder / job.path)
    return ImportedJob(
        job.name,
        source,
        output,
        todos,
        list(job.differences),
        job.context.secrets,
        {it.cause for it in todos},
    )


def _write(output: Path, files: dict[PurePosixPath, str], overwrite: bool) -> None:
    """Work done by hand on an earlier import is never lost unasked."""
    for name, text in () if overwrite else files.items():
        if (path := output / name).exists() and path.read_bytes() != text.encode():
            raise UsageError(
                f"{path} exists and differs; choose another folder, or add --overwrite"
            )
    output.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(text.encode())


def _check(output: Path, jobs: dict[JobConversion, ImportedJob]) -> None:
    """A job is converted only if it compiles, and so with all that it calls."""
    _blame_children(jobs)
    pending = [job for job, it in jobs.items() if it.output and not it.todos]
    while pending:  # A parent that compiles vouches for its children.
        called = {child for job in pending for child in job.children}
        tops = [it for it in pending if it not in called] or pending
        settled = set(tops)
        for job, errors in zip(
            tops, errors_in([output / str(jobs[it].output) for it in tops])
        ):
            settled.update(() if errors else _family(job))
            for error in errors:
                general = re.sub("`[^`]*`", "...", error.split(": ", 1)[-1])
                jobs[job].todos.append(Todo("", f"does not compile: {error}"))
                jobs[job].causes.add(f"does not compile: {general}")
        pending = [it for it in pending if it not in settled]


def _family(job: JobConversion) -> list[JobConversion]:
    family = [job]
    for each in family:
        family += [it for it in dict.fromkeys(each.children) if it not in family]
    return family


def _blame_children(jobs: dict[JobConversion, ImportedJob]) -> None:
    own = {job: set(it.causes) for job, it in jobs.items()}
    for job, outcome in jobs.items():
        for child in _family(job)[1:]:
            if own[child]:
                outcome.todos.append(
                    Todo("", f"it calls {child.name}, which needs work")
                )
                outcome.causes |= own[child]
