"""Finds the projects in a workspace, a project's folder, an exported zip or around one file."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError

from tjc.importer.model import Item, Process, Project
from tjc.importer.reading import environments_of, parsed, project_name, read_process

LARGEST_ITEM = 200_000_000
_KINDS = ("process", "process_mr", "process_storm", "joblets", "context", "code")
_PROJECT_FILE = "talend.project"
_ENDINGS = (".item", ".properties", _PROJECT_FILE)
_NO_JOBS = {"metadata", "sqlPatterns", "documentations", "businessProcess"}
_UNREADABLE = (
    OSError,
    ValueError,
    ParseError,
    zipfile.BadZipFile,
    RuntimeError,
    LookupError,
)
Files = dict[PurePosixPath, Callable[[], bytes]]


def find_projects(path: Path) -> list[Project]:
    """Raises OSError or zipfile.BadZipFile if the path itself cannot be read."""
    if path.is_dir():
        files = _in_folder(path)
        if not any(map(_kind_at, files)) and _kind_at(
            PurePosixPath(path.resolve(), "job")
        ):
            return _around(path.resolve())
        # Beside a project, a zip is a copy or a build of it.
        for archive in (
            () if any(_kind_at(it) for it in files) else sorted(path.rglob("*.zip"))
        ):
            with suppress(*_UNREADABLE):
                files |= _in_zip(archive, PurePosixPath(archive.relative_to(path)))
        return _projects(files)
    if path.suffix.lower() not in (".item", ".properties"):
        return _projects(_in_zip(path, PurePosixPath()))
    return _around(path.with_suffix(".item").resolve(strict=True))


def _around(path: Path) -> list[Project]:
    """A lone job, or a folder of jobs, still needs its project's children and routines."""
    is_folder = path.is_dir()
    at = _kind_at(PurePosixPath(path, "job" * is_folder))
    root, base = Path(*path.parts[: at[0]]) if at else path.parent, (
        path if is_folder else path.parent
    )
    files: Files = (
        _in_folder(root) if at else {PurePosixPath(path.name): partial(_read, path)}
    )
    own, found = PurePosixPath(path.relative_to(root)), []
    for project in _projects(files):
        among = project.wanted if is_folder else project.processes
        project.wanted = [it for it in among if it.item.source.is_relative_to(own)]
        project.is_whole = False
        for item in (it.item for it in project.processes):
            item.source = PurePosixPath(os.path.relpath(root / item.source, base))
        found += [project] if project.wanted else []
    return found


def _in_folder(root: Path) -> Files:
    files: Files = {}
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(it for it in inner if not it.startswith("."))
        relative = PurePosixPath(os.path.relpath(folder, root))
        for name in sorted(names):
            if name.endswith(_ENDINGS):
                files[relative / name] = partial(_read, Path(folder, name))
    return files


def _read(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    return path.read_bytes()


def _check_size(size: int) -> None:
    if size > LARGEST_ITEM:
        raise ValueError(f"it is larger than {LARGEST_ITEM:,} bytes")


def _in_zip(path: Path, prefix: PurePosixPath) -> Files:
    archive = zipfile.ZipFile(path)

    def read(member: zipfile.ZipInfo) -> bytes:
        _check_size(member.file_size)
        return archive.read(member)

    # Output folders are named after these, so none may lead upwards.
    named = ((re.split(r"[/\\]", it.filename), it) for it in archive.infolist())
    return {
        prefix.joinpath(*(it for it in parts if it != "..")): partial(read, member)
        for parts, member in named
        if parts[-1].endswith(_ENDINGS) and "__MACOSX" not in parts
    }


def _kind_at(source: PurePosixPath) -> tuple[int, str] | None:
    """Where in the path the project's folder ends, and the kind of item that follows."""
    parts = source.parts[:-1]
    for kinds in (_KINDS[:4], _KINDS[4:]):  # Jobs may be in a folder called `context`.
        for at, part in enumerate(parts):
            is_build = parts[max(at - 2, 0) : at] == ("poms", "jobs")
            if (
                not is_build
                and part in kinds
                and (
                    part != "code"
                    or parts[at + 1 : at + 2] in (("routines",), ("routinesjar",))
                )
            ):
                return at, part
    return None


def _projects(files: Files) -> list[Project]:
    projects: dict[PurePosixPath, Project] = {}
    for source in files:
        at, kind = _kind_at(source) or (len(source.parts) - 1, "")
        if source.suffix == ".item" and "/metadata/connections/" in f"/{source}":
            folder = PurePosixPath(*source.parts[: source.parts.index("metadata")])
            if item := _item(source, folder, files):
                project = projects.setdefault(folder, Project(folder))
                project.connections[item.id] = item.name
        if source.suffix != ".item" or (not kind and _NO_JOBS & {*source.parts}):
            continue
        folder = PurePosixPath(*source.parts[:at])
        item = _item(source, PurePosixPath(*source.parts[at + 1 : -1]), files)
        if item:
            _add(
                projects.setdefault(folder, Project(folder)), item, kind, files[source]
            )
    for project in projects.values():
        with suppress(*_UNREADABLE):  # Its folder's name is nearly always the same.
            project.name = project_name(parsed(files[project.folder / _PROJECT_FILE]()))
        project.wanted = list(
            _latest(it for it in project.processes if not it.is_joblet)
        )
    return [it for it in projects.values() if it.wanted]


def _item(source: PurePosixPath, folder: PurePosixPath, files: Files) -> Item | None:
    """None for what is in the recycle bin."""
    found = re.fullmatch(r"(.+)_(\d+\.\d+)", source.stem)
    name, version = found.groups() if found else (source.stem, "0.1")
    item = Item(source, folder, name, version, name)
    with suppress(*_UNREADABLE):  # The file's own name says enough.
        root = parsed(files[source.with_suffix(".properties")]())
        if any(it.get("deleted") == "true" for it in root.findall("ItemState")):
            return None
        for it in root.findall("Property"):
            item.id, item.name = it.get("id", name), it.get("label", name)
            item.description = "\n".join(
                dict.fromkeys(filter(None, map(it.get, ("purpose", "description"))))
            )
    return item


def _add(project: Project, item: Item, kind: str, read: Callable[[], bytes]) -> None:
    if kind == "code":
        with suppress(*_UNREADABLE):  # A job that calls it is told that it is missing.
            if "system" not in item.folder.parts and _is_later(
                item, project.routines.get(item.name)
            ):
                project.routines[item.name] = item, read().decode(errors="replace")
    elif kind == "context":
        with suppress(*_UNREADABLE):  # Each job has its own copy of the values.
            if _is_later(item, project.groups.get(item.id)):
                project.groups[item.id] = item, environments_of(
                    list(parsed(read()).iter("ContextType"))
                )
    else:
        process = Process(item, kind == "joblets")
        try:
            root = parsed(read())
            root = next(
                (
                    it
                    for it in root.iter()
                    if it.tag in ("ProcessType", "JobletProcess")
                ),
                root,
            )
            if root.tag not in ("ProcessType", "JobletProcess"):
                raise ValueError("it holds no job")
            process.is_joblet = root.tag == "JobletProcess"
            read_process(process, root)
        except _UNREADABLE as error:
            if not kind and (item.source.parent.parts or "no job" in str(error)):
                return  # An item of some other kind, such as a SQL template.
            process.fault = f"cannot read the file: {error}"
        project.processes.append(process)


def version_key(item: Item) -> list[int]:
    return [int(it) for it in item.version.split(".")]


def _is_later(item: Item, known: tuple[Item, object] | None) -> bool:
    return not known or version_key(item) > version_key(known[0])


def _latest(processes: Iterator[Process]) -> Iterator[Process]:
    latest: dict[object, Process] = {}
    for process in processes:
        key = process.item.id, process.item.folder
        if key not in latest or version_key(process.item) > version_key(
            latest[key].item
        ):
            latest[key] = process
    return iter(latest.values())
