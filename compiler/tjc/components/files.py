"""Components that find files."""

from typing import TYPE_CHECKING

from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    Option,
    Variable,
)
from tjc.components.formats import FILE
from tjc.components.orchestration import check_positive, check_seconds
from tjc.ir.actions import Invoke
from tjc.ir.jobs import Loop
from tjc.ir.operators import MAIN
from tjc.ir.types import BOOL, FLOAT, INT, STR, list_of

if TYPE_CHECKING:
    from tjc.analysis.site import Site


def _list(site: "Site") -> None:
    site.work = Loop(Invoke("each_file", site.given(*site.options)))


def _wait(site: "Site") -> None:
    site.work = Loop(Invoke("each_file_event", site.given(*site.options)))


_FOLDER_OPTIONS = (
    Option("directory", STR, REQUIRED, "The folder."),
    Option("masks", list_of(STR), ("*",), "Glob patterns; letter case counts."),
    Option("recursive", BOOL, False, "Look in subfolders too."),
)

COMPONENTS = (
    Declaration(
        "tFileList",
        "Iterates over a folder's files, sorted by path. A missing folder is an error.",
        _list,
        options=_FOLDER_OPTIONS,
        controls=("iterate",),
        variables=(
            Variable("CURRENT_FILE", STR, "The file's name."),
            Variable("CURRENT_FILEPATH", STR, "Its absolute path."),
            Variable("CURRENT_FILEDIRECTORY", STR, "Its folder."),
            Variable("CURRENT_FILEEXTENSION", STR, "Its extension, without the dot."),
            Variable("NB_FILE", INT.or_none(), "Files so far."),
        ),
    ),
    Declaration(
        "tWaitForFile",
        "Watches a folder, and iterates when a file is created, modified or deleted.",
        _wait,
        options=(
            *_FOLDER_OPTIONS,
            Option(
                "event",
                STR,
                "created",
                "What to wait for.",
                choices=("created", "modified", "deleted", "any"),
            ),
            Option(
                "include_present",
                BOOL,
                False,
                "Also give the files that are there at the start.",
            ),
            Option(
                "interval", FLOAT, 5, "Seconds between looks.", check=check_positive
            ),
            Option(
                "stable_for",
                FLOAT,
                0,
                "Seconds for which a file must keep its size and time before it is given.",
                check=check_seconds,
            ),
            Option(
                "max_rounds",
                INT.or_none(),
                None,
                "End, without failing, after this many looks.",
                check=check_positive,
            ),
            Option(
                "timeout",
                FLOAT.or_none(),
                None,
                "Fail after this many seconds without a file.",
                check=check_positive,
            ),
            Option("keep_going", BOOL, False, "Go on after the first file."),
        ),
        controls=("iterate",),
        variables=(
            Variable("FILENAME", STR, "The file's name."),
            Variable("CURRENT_FILEPATH", STR, "Its absolute path."),
            Variable(
                "PRESENT_FILE",
                STR.or_none(),
                "That path, if it was there at the start.",
            ),
            Variable("CREATED_FILE", STR.or_none(), "That path, if it was created."),
            Variable("UPDATED_FILE", STR.or_none(), "That path, if it was modified."),
            Variable("DELETED_FILE", STR.or_none(), "That path, if it was deleted."),
            Variable("CURRENT_ITERATION", INT, "The iteration's number, from 1."),
            Variable("NB_FILE", INT.or_none(), "Files so far."),
        ),
    ),
    Declaration(
        "tFileExist",
        "Finds out whether a file or folder exists.",
        lambda site: site.act(site.invoke("check_file", "file")),
        Input.OPTIONAL,
        options=(FILE,),
        ports=(MAIN,),
        variables=(
            Variable("EXISTS", BOOL, "Whether it exists."),
            Variable("FILENAME", STR, "The path that was looked for."),
        ),
    ),
)
