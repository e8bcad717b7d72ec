"""Components that list, copy, delete, describe, pack and unpack files."""

import re

from tjc.components.file_management import FILE_PROPERTIES, MD5
from tjc.importer.columns import schema_of
from tjc.importer.converters.action_settings import (
    gives_fixed,
    masks_of,
    required,
    seconds_from,
)
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.syntax import nodes

_ORDERS = {
    "ORDER_BY_FILENAME": "name",
    "ORDER_BY_FILESIZE": "size",
    "ORDER_BY_MODIFIEDDATE": "modified",
}
_EVENTS = {
    "filecreated": "created",
    "filedeleted": "deleted",
    "fileupdated": "modified",
    "fileall": "any",
}
_MADE_FOLDER = "A missing folder to write to is made; Talend failed."


@converts(
    "tFileList",
    ignores=["ORDER_BY_NOTHING", "ORDER_ACTION_ASC", "FORMAT_FILEPATH_TO_SLASH"],
)
def _list(draft: Draft) -> None:
    order = [it for setting, it in _ORDERS.items() if draft.flag(setting)]
    is_regex, masks = not draft.flag("GLOBEXPRESSIONS", True), masks_of(draft, "FILES")
    draft.add(
        "tFileList",
        directory=required(draft, "DIRECTORY"),
        masks=masks,
        recursive=draft.flag("INCLUDSUBDIR"),
        kind=draft.text("LIST_MODE", "FILES").lower(),
        exclude=_excluded(draft) if draft.flag("IFEXCLUDE") else None,
        regex=is_regex,
        ignore_case=draft.text("CASE_SENSITIVE", "YES").upper() in ("NO", "FALSE"),
        order=order[0] if order else None,
        descending=draft.flag("ORDER_ACTION_DESC") and bool(order),
        die_on_empty=draft.flag("ERROR"),
    )
    if not draft.flag("ERROR"):
        draft.differs(
            "A missing folder in tFileList stops the job; Talend took it as empty."
        )


def _excluded(draft: Draft) -> object:
    value = draft.value("EXCLUDEFILEMASK")
    if value and isinstance(text := value.constant, str):
        return [it.strip() for it in text.split(",") if it.strip()]
    return value and nodes.method(value, "split", ",")


@converts("tWaitForFile")
def _wait(draft: Draft) -> None:
    if not draft.flag("CASE_SENSITIVE", True):
        draft.differs("Letter case counts in tWaitForFile's mask.")
    mask, waits = draft.value("FILEMASK"), draft.flag("WAIT_RELEASE")
    wait = draft.add(
        "tWaitForFile",
        directory=required(draft, "DIRECTORY"),
        masks=[mask] if mask and mask.constant != "" else None,
        recursive=draft.flag("INCLUDE_SUBDIR"),
        event=_EVENTS[draft.text("ACTION_ON", "filecreated")],
        include_present=draft.flag("INCLUDE_PRESENT"),
        interval=draft.value("WAIT", None),
        stable_for=(
            seconds_from(draft.value("INTERVAL_CHECK", "long")) if waits else None
        ),
        max_rounds=draft.value("MAX_ITERATIONS", "long"),
        keep_going=draft.text("THEN") == "continue",
    )
    if draft.is_linked():
        known = {it.name: nodes.member(draft.name, it.name) for it in draft.schema()}
        row = {k: None if k == "NOT_UPDATED_FILE" else it for k, it in known.items()}
        draft.append(
            draft.made("tFixedFlowInput", rows=[row], schema=schema_of(draft.schema())),
            "iterate",
        )
    draft.main = wait


@converts("tFileExist")
def _exist(draft: Draft) -> None:
    draft.add("tFileExist", file=required(draft, "FILE_NAME"))


@converts("tFileCopy", ignores=["FORCE_COPY_DELETE"])
def _copy(draft: Draft) -> None:
    destination: object = required(draft, "DESTINATION")
    moves, replaces = draft.flag("REMOVE_FILE"), draft.flag("REPLACE_FILE", True)
    renames, makes = draft.flag("RENAME"), draft.flag("CREATE_DIRECTORY", True)
    common = {
        "keep_times": draft.flag("PRESERVE_LAST_MODIFIED_TIME"),
        "die_on_error": draft.flag(
            "FAILON", True
        ),  # Before it existed, a failure counted.
    }
    if draft.flag("ENABLE_COPY_DIRECTORY"):
        # Talend copies the folder itself, and never moves it.
        source = required(draft, "SOURCE_DERECTORY")
        name: object = nodes.call("file_name", nodes.call("absolute_path", source))
        if isinstance(text := source.constant, str):
            name = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        inside = nodes.formatted([destination, "/", name])
        draft.add("tFileCopy", directory=source, destination=inside, **common)
        return
    draft.add(
        "tFileCopy",
        file=required(draft, "FILENAME"),
        destination=destination,
        rename=required(draft, "DESTINATION_RENAME") if renames else None,
        move=moves,
        if_exists="replace" if replaces else "skip",
        **common,
    )
    if moves and replaces:  # A move has another default.
        draft.parts[-1].options["if_exists"] = nodes.node("replace")
    if not makes:
        draft.differs(_MADE_FOLDER)


@converts("tFileDelete")
def _delete(draft: Draft) -> None:
    is_folder, is_either = draft.flag("FOLDER"), draft.flag("FOLDER_FILE")
    option, setting = ("directory", "DIRECTORY") if is_folder else ("file", "FILENAME")
    if is_either:
        option, setting = "path", "PATH"
    fails = draft.flag("FAILON", True)
    path = {option: required(draft, setting)}
    draft.add("tFileDelete", **path, missing_ok=not fails, die_on_error=fails)


@converts("tFileTouch")
def _touch(draft: Draft) -> None:
    draft.add("tFileTouch", file=required(draft, "FILENAME"))
    if not draft.flag("CREATEDIR"):
        draft.differs(_MADE_FOLDER)


@converts("tFileProperties")
def _properties(draft: Draft) -> None:
    draft.add(
        "tFileProperties", file=required(draft, "FILENAME"), md5=draft.flag("MD5")
    )
    gives_fixed(draft, (*FILE_PROPERTIES, *[MD5] * draft.flag("MD5")))
    draft.differs(
        "A missing file in tFileProperties stops the job; Talend gave an empty row."
    )


@converts("tCreateTemporaryFile")
def _temporary(draft: Draft) -> None:
    suffix = draft.value("SUFFIX")
    prefix: object
    if draft.flag("USE_PREFIX"):
        prefix = draft.value("PREFIX")
    else:
        template = required(draft, "TEMPLATE")
        prefix = nodes.method(template, "replace", "XXXX", "")
        if isinstance(text := template.constant, str):
            prefix = text.replace("XXXX", "")
    draft.add(
        "tCreateTemporaryFile",
        directory=(
            None if draft.flag("USE_DEFAULT_DIR") else required(draft, "DIRECTORY")
        ),
        prefix=prefix,
        suffix=(
            nodes.formatted([".", suffix]) if suffix and suffix.constant != "" else ""
        ),
        keep=not draft.flag("REMOVE"),
    )


@converts("tFileArchive", ignores=["USE_SYNC_FLUSH"])
def _archive(draft: Draft) -> None:
    form, level = draft.text("ARCHIVE_FORMAT", "zip"), draft.text("LEVEL", "4")
    archive, takes_all = required(draft, "TARGET"), draft.flag("ALL_FILES", True)
    is_plain = str(archive.constant).endswith({"gzip": ".gz"}.get(form, f".{form}"))
    is_one = form == "gzip"
    draft.add(
        "tFileArchive",
        source=required(draft, "SOURCE_FILE" if is_one else "SOURCE"),
        archive=archive,
        format=None if is_plain and not is_one else form,
        masks=None if takes_all or is_one else masks_of(draft, "MASK"),
        recursive=draft.flag("SUB_DIRECTROY", True) or is_one,
        level=int(level) if level in ("0", "9") else None,
        if_exists="replace" if draft.flag("OVERWRITE", True) else "fail",
    )
    if not draft.flag("MKDIR"):
        draft.differs(_MADE_FOLDER)


@converts("tFileUnarchive", ignores=["INTEGRITY", "PRINTOUT"])
def _unarchive(draft: Draft) -> None:
    archive = required(draft, "ZIPFILE")
    directory: object = required(draft, "DIRECTORY")
    if draft.flag("ROOTNAME"):
        directory = nodes.formatted([directory, "/", nodes.call("file_stem", archive)])
    # Talend takes any name that is not a tar's or a gzip's as a zip's.
    name = archive.constant
    is_zip = isinstance(name, str) and not name.lower().endswith(
        (".zip", ".tar", ".gz", ".tgz")
    )
    draft.add(
        "tFileUnarchive",
        archive=archive,
        directory=directory,
        format="zip" if is_zip else None,
        flatten=not draft.flag("EXTRACTPATH", True),
        password=draft.value("PASSWORD") if draft.flag("CHECKPASSWORD") else None,
        encoding=draft.constant("ENCORDING") if draft.flag("USE_ENCODING") else None,
        die_on_error=draft.flag("DIE_ON_ERROR"),
    )
