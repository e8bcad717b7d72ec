"""Components that find files."""

from functools import partial

from tjc.analysis.expressions import reported
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
)
from tjc.components.formats import FILE
from tjc.components.orchestration import check_positive, check_seconds
from tjc.components.support import named_code
from tjc.functions.declaration import proven
from tjc.ir.actions import Invoke
from tjc.ir.expressions import Expr, Items
from tjc.ir.jobs import Loop
from tjc.ir.operators import MAIN
from tjc.ir.types import BOOL, FLOAT, INT, STR, list_of
from tjc.runtime import regex_functions
lazy from tjc.analysis.site import Site

AS_FIRST_LISTED = Invoke("as_first_listed", ())


def _list(site: Site) -> None:
    arguments = site.given(*site.options)
    if site.given(*(option.name for option in _SEARCH_OPTIONS)):
        arguments += (("find", named_code("selected_paths")),)
    if site.constant("regex"):
        for name, masks in site.given("masks", "exclude"):
            reported(site.nodes[name], site.scope, partial(_checked_patterns, masks))
    site.work = Loop(Invoke("each_file", arguments), AS_FIRST_LISTED)


def _checked_patterns(masks: Expr) -> Expr:
    hint = r'with regex=True, "*.csv" is written r".*\.csv"'
    for mask in masks.operands if isinstance(masks, Items) else ():
        proven(regex_functions.compiled_regex, mask, hint=hint)
    return masks


def _wait(site: Site) -> None:
    replay = Invoke("as_first_seen", site.given("keep_going"))
    site.work = Loop(Invoke("each_file_event", site.given(*site.options)), replay)


_FOLDER_OPTIONS = (
    Option("directory", STR, REQUIRED, "The folder."),
    Option("masks", list_of(STR), ("*",), "Glob patterns; letter case counts."),
    Option("recursive", BOOL, False, "Look in subfolders too."),
)
EXCLUDE = Option("exclude", list_of(STR), (), "Masks of names to leave out.")
_SEARCH_OPTIONS = (
    Option(
        "kind", STR, "files", "What to list.", choices=("files", "directories", "both")
    ),
    EXCLUDE,
    Option("regex", BOOL, False, "The masks are regular expressions, for whole names."),
    Option("ignore_case", BOOL, False, "Letter case doesn't count in the masks."),
    Option(
        "order",
        STR,
        "path",
        "What to sort by; the path settles ties.",
        choices=("path", "name", "size", "modified"),
    ),
    Option("descending", BOOL, False, "Reverse the order."),
    Option("die_on_empty", BOOL, False, "Fail if nothing is found."),
)
CURRENT_FILE_VARIABLES = (
    Variable("CURRENT_FILE", STR, "The file's name."),
    Variable("CURRENT_FILEPATH", STR, "Its absolute path."),
    Variable("CURRENT_FILEDIRECTORY", STR, "Its folder."),
    Variable("CURRENT_FILEEXTENSION", STR, "Its extension, without the dot."),
    Variable("NB_FILE", INT.or_none(), "Files so far."),
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileList",
        "Iterates over a folder's files, sorted by path. A missing folder is an error.",
        _list,
        options=(*_FOLDER_OPTIONS, *_SEARCH_OPTIONS),
        controls=("iterate",),
        variables=CURRENT_FILE_VARIABLES,
        in_tests=InTests.RUNS,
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
        in_tests=InTests.RUNS,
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
        in_tests=InTests.RUNS,
    ),
)
