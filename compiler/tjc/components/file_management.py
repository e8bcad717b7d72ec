"""Components that copy, delete, describe, pack and unpack files."""

from dataclasses import replace

from tjc.analysis.calls import is_in_resumable_job
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
)
from tjc.components.files import AS_FIRST_LISTED, CURRENT_FILE_VARIABLES, EXCLUDE
from tjc.components.formats import ENCODING, FILE
from tjc.components.orchestration import check_positive
from tjc.components.support import GOES_ON, attempted
from tjc.functions.conversions import REQUIRED as NOT_NONE
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.functions.operators import CONCATENATE
from tjc.ir.actions import Invoke
from tjc.ir.expressions import Call, Expr, Format, Literal, OnNone, Spelling, call
from tjc.ir.jobs import Loop
from tjc.ir.operators import MAIN, Produce
from tjc.ir.types import BOOL, INT, SECRET, STR, Column, list_of
lazy from tjc.analysis.site import Site

_FILLED_PART = Spelling("filled_part", fails=True, on_none=OnNone.CALLED)
FILE_PROPERTIES = (
    *(Column(it, STR) for it in ("abs_path", "dirname", "basename", "mode_string")),
    Column("size", INT),
    Column("mtime", INT),
    Column("mtime_string", STR),
)
MD5 = Column("md5", STR)


def _the_one_of(site: Site, *names: str) -> str:
    """Which of these options is written."""
    written = [name for name in names if name in site.nodes]
    if len(written) != 1 and not site.failed:
        listed = ", ".join(f"`{name}`" for name in names)
        span = site.nodes[written[1]].span if written else site.span
        site.report.error(span, f"`{site.name}` needs just one of {listed}", "give one")
    return written[0] if written else names[0]


def _with_parts_filled(path: Expr, is_part: bool = False) -> Expr:
    """A path to remove, which fails if a value that is joined into it is empty."""
    if isinstance(path, Call) and path.spelling is NOT_NONE:
        return replace(path, parts=(_with_parts_filled(path.parts[0], is_part),))
    if isinstance(path, Format) or (
        isinstance(path, Call) and path.spelling is CONCATENATE
    ):
        parts = tuple(_with_parts_filled(part, True) for part in path.parts)
        return replace(path, parts=parts)
    is_checked = is_part and not isinstance(path, Literal)
    return call(_FILLED_PART, STR, path) if is_checked else path


def _copy(site: Site) -> None:
    is_folder = _the_one_of(site, "file", "directory") == "directory"
    if is_folder and "rename" in site.nodes:
        hint = "put the folder's new name in `destination`"
        site.report.error(site.nodes["rename"].span, "`rename` is for a file", hint)
    arguments = dict(site.given(*site.options))
    if site.constant("move"):
        arguments.setdefault("if_exists", literal("fail"))
        if is_folder:
            arguments["directory"] = _with_parts_filled(arguments["directory"])
    function = "copy_folder" if is_folder else "copy_one_file"
    site.act(attempted(site, Invoke(function, tuple(arguments.items()))))


def _delete(site: Site) -> None:
    name = _the_one_of(site, "file", "directory", "path")
    path = name, _with_parts_filled(site.value(name))
    site.act(attempted(site, Invoke("delete_path", (path, *site.given("missing_ok")))))


def _properties(site: Site) -> None:
    schema, function = FILE_PROPERTIES, "file_properties"
    if site.constant("md5"):
        schema, function = (*schema, MD5), "file_properties_with_md5"
    site.add(
        Produce(site.name, site.name, schema, site.invoke(function, "file")), schema
    )


def _temporary(site: Site) -> None:
    if is_in_resumable_job(site.scope):
        message = "a resumed run would pass over the work that filled a temporary file"
        site.report.error(site.span, message, "use a fixed name, and tFileDelete")
    site.act(Invoke("create_temporary_file", site.given(*site.options)))


def _archive(site: Site) -> None:
    site.act(Invoke("pack_archive", site.given(*site.options)))


def _unarchive(site: Site) -> None:
    arguments = site.given(*site.options)
    if site.is_linked("iterate"):
        site.work = Loop(Invoke("each_unpacked_file", arguments), AS_FIRST_LISTED)
    else:
        site.act(attempted(site, Invoke("unpack_archive", arguments)))


def _check_level(level: int) -> None:
    if not 0 <= level <= 9:
        raise Misuse(f"there is no level {level}", "give one from 0 to 9")


_ARCHIVE = Option("archive", STR, REQUIRED, "The archive's path.")
_FORMAT = Option(
    "format",
    STR,
    None,
    "By default, as the archive's name ends: .zip, .tar, .tar.gz, .tgz or .gz.",
    choices=("zip", "tar", "tar.gz", "gzip"),
)
_IF_EXISTS = Option(
    "if_exists",
    STR,
    "replace",
    "What to do about a file that is already there.",
    choices=("replace", "skip", "fail"),
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileCopy",
        "Copies or moves a file, or a folder's contents, into a folder.",
        _copy,
        Input.OPTIONAL,
        options=(
            Option("file", STR, None, "The file to copy."),
            Option("directory", STR, None, "Or the folder whose contents to copy."),
            Option("destination", STR, REQUIRED, "The folder, made if it is missing."),
            Option("rename", STR, None, "The file's new name."),
            Option("move", BOOL, False, "Remove the source afterwards.", fixed=True),
            replace(
                _IF_EXISTS,
                doc=f'{_IF_EXISTS.doc} For a move it is `"fail"` by default.',
            ),
            Option("keep_times", BOOL, True, "Keep each file's time of modification."),
            GOES_ON,
        ),
        ports=(MAIN,),
        variables=(
            Variable("DESTINATION_FILEPATH", STR, "The copy's path."),
            Variable("DESTINATION_FILENAME", STR, "Its name."),
            Variable("DESTINATION_DIRECTORY", STR, "The folder copied into."),
            Variable("SOURCE_DIRECTORY", STR, "The folder copied from."),
        ),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFileDelete",
        "Deletes a file, or a folder with all that it holds. It never follows a link.",
        _delete,
        Input.OPTIONAL,
        options=(
            Option("file", STR, None, "A file; a folder there is an error."),
            Option("directory", STR, None, "Or a folder; a file there is an error."),
            Option("path", STR, None, "Or whichever of the two is there."),
            Option("missing_ok", BOOL, False, "Succeed if nothing is there."),
            GOES_ON,
        ),
        ports=(MAIN,),
        variables=(
            Variable("DELETE_PATH", STR, "The path, as given."),
            Variable(
                "CURRENT_STATUS",
                STR,
                "`File deleted.`, `Directory deleted.` or "
                "`File does not exist or is invalid.`",
            ),
        ),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFileTouch",
        "Creates an empty file and its folders, or sets a file's time to now.",
        lambda site: site.act(site.invoke("touch_file", "file")),
        Input.OPTIONAL,
        options=(FILE,),
        ports=(MAIN,),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFileProperties",
        "Gives one row about a file or folder, which must exist: `abs_path`, `dirname`, "
        "`basename`, `mode_string` (`r` and `w`, as the job may read and write it), "
        "`size`, `mtime` (for `from_epoch_millis`) and `mtime_string`.",
        _properties,
        options=(FILE, Option("md5", BOOL, False, "Add the column `md5`.", fixed=True)),
        ports=(MAIN,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tCreateTemporaryFile",
        "Creates an empty file that only this user can read, and removes it when the "
        "job ends, after tPostjob.",
        _temporary,
        options=(
            Option("directory", STR, None, "By default, `temp_folder()`."),
            Option("prefix", STR, "tjc_", "The start of its name."),
            Option("suffix", STR, ".tmp", "The end of its name."),
            Option("keep", BOOL, False, "Leave it when the job ends."),
        ),
        variables=(Variable("FILEPATH", STR, "Its absolute path."),),
    ),
    Declaration(
        "tFileArchive",
        "Packs a file, or a folder's contents, into an archive.",
        _archive,
        options=(
            Option("source", STR, REQUIRED, "The file or folder; for gzip, a file."),
            _ARCHIVE,
            _FORMAT,
            Option(
                "masks", list_of(STR), ("*",), "Glob patterns for a folder's files."
            ),
            EXCLUDE,
            Option("recursive", BOOL, True, "Pack its subfolders too."),
            Option(
                "level", INT, 6, "From 0, fastest, to 9, smallest.", check=_check_level
            ),
            _IF_EXISTS,
        ),
        variables=(
            Variable("ARCHIVE_FILEPATH", STR, "The archive's absolute path."),
            Variable("ARCHIVE_FILENAME", STR, "Its name."),
            Variable("NB_FILE", INT.or_none(), "Files packed."),
        ),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFileUnarchive",
        "Unpacks an archive into a folder, and can then iterate over the files written.",
        _unarchive,
        options=(
            _ARCHIVE,
            Option("directory", STR, REQUIRED, "The folder, made if it is missing."),
            _FORMAT,
            Option("flatten", BOOL, False, "Leave out the archive's own folders."),
            _IF_EXISTS,
            Option(
                "skip_links",
                BOOL,
                False,
                "Pass over links and devices, which are otherwise errors.",
            ),
            Option("password", SECRET.or_none(), None, "For a zip with ZipCrypto."),
            replace(
                ENCODING, doc="Of the names in a zip that doesn't mark them as UTF-8."
            ),
            Option(
                "max_bytes",
                INT,
                20_000_000_000,
                "The most to unpack, in all.",
                check=check_positive,
            ),
            Option(
                "max_entries",
                INT,
                100_000,
                "The most files and folders.",
                check=check_positive,
            ),
            GOES_ON,
        ),
        controls=("iterate",),
        variables=CURRENT_FILE_VARIABLES,
    ),
)
