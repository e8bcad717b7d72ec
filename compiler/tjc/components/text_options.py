"""Options that the readers and writers of text files share, and what they link."""

from tjc.components.declaration import Option, Variable, check_not_negative
from tjc.components.formats import NUMBER_MARKS, check_number_marks
from tjc.components.orchestration import check_positive
from tjc.components.support import made, named_code
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Arguments
from tjc.ir.expressions import Call, Expr, Format, If, Literal
from tjc.ir.types import BOOL, INT, STR
lazy from tjc.analysis.site import Site

_PACKED_ENDINGS = (".gz", ".zip")


def _check_not_empty(text: str) -> None:
    if not text:
        raise Misuse("this cannot be empty", 'give one or more characters, as in "\\n"')


SKIP = Option("skip", INT, 0, "Lines to pass over first.", check=check_not_negative)
SLICE = (
    Option(
        "footer",
        INT,
        0,
        "Lines to leave out at the end, not counting empty ones.",
        check=check_not_negative,
    ),
    Option(
        "limit",
        INT.or_none(),
        None,
        "The most rows to read, bad ones included.",
        check=check_not_negative,
    ),
)
ROW_SEPARATOR = Option(
    "row_separator",
    STR,
    "\n",
    "What ends a row. In reading, the default takes LF, CRLF and CR.",
    check=_check_not_empty,
)
COMPRESSION = Option(
    "compression",
    STR,
    None,
    "If not given: gzip for a name that ends in `.gz`, zip for `.zip`.",
    choices=("gzip", "zip", "none"),
)
APPEND = Option("append", BOOL, False, "Add to the file, and don't replace it.")
CHECK_HEADER = Option(
    "check_header",
    BOOL,
    True,
    "Append only to a file that has the same header.",
    fixed=True,
)
SKIP_EMPTY = Option(
    "skip_empty", BOOL, False, "With no rows, make no file, and remove an old one."
)
# Those that only a `TextWriter` takes.
OUTPUT_OPTIONS = (
    ROW_SEPARATOR,
    Option(
        "split_every",
        INT,
        None,
        "Write so many rows to each of `name0.ext`, `name1.ext`, ...",
        check=check_positive,
    ),
    SKIP_EMPTY,
    Option("overwrite", BOOL, True, "If False, fail when the file exists."),
    *NUMBER_MARKS,
)
FILE_NAME = Variable("FILE_NAME", STR, "The file's path, as given.")


def name_ending(site: Site) -> str:
    """As much of the end of the file's name as the source shows."""
    name = site.value("file")
    while (
        isinstance(name, Format)
        and name.parts
        or (isinstance(name, Call) and name.spelling.python == "a + b")
    ):
        name = name.parts[-1]
    text = str(name.value).lower() if isinstance(name, Literal) else ""
    return text if name is not site.value("file") else f"/{text}" * bool(text)


def _packing(site: Site, plain: str, packed: str) -> Expr:
    """The opener. That for archives is linked only if the file may be one."""
    compression, ending = site.constant("compression"), name_ending(site)
    if compression in ("gzip", "zip"):
        return made("partial", named_code(packed), compression=literal(compression))
    may_be = any(it.endswith(ending) or ending.endswith(it) for it in _PACKED_ENDINGS)
    return named_code(packed if may_be and compression != "none" else plain)


def reading_options(site: Site, *leaving: str) -> Arguments:
    left = ("schema", "compression", *leaving)
    options = site.given(*(it for it in site.options if it not in left))
    opener = _packing(site, "open", "open_packed")
    return options if opener == named_code("open") else (*options, ("opener", opener))


def writing_options(site: Site, *leaving: str) -> Arguments:
    check_number_marks(site)
    marks = site.given("decimal_mark", "thousands")
    left = (
        "compression",
        "append",
        "check_header",
        "split_every",
        *dict(marks),
        *leaving,
    )
    options = dict(site.given(*(it for it in site.options if it not in left)))
    if marks:
        options["respell"] = made("NumberSpelling", **dict(marks))
    if "split_every" in site.values:
        options["parts"] = made("FileParts", site.value("split_every"))
    if (opener := _output_opener(site)) != named_code("OutputFile"):
        options["opener"] = opener
    return tuple(options.items())


def empty_file_option(site: Site, appends: bool) -> Arguments:
    """`skip_empty`, for a writer that starts its file before it has a row."""
    action = named_code("leave_file" if appends else "withdraw_file")
    return (("if_empty", action),) if site.constant("skip_empty") else ()


def _output_opener(site: Site) -> Expr:
    replacing = _packing(site, "OutputFile", "PackedFile")
    if "append" not in site.values or site.constant("append") is False:
        return replacing
    is_zip = site.constant("compression") == "zip" or (
        name_ending(site).endswith(".zip") and "compression" not in site.values
    )
    for clashes, other in (
        ("split_every" in site.values, "`split_every`"),
        (
            "overwrite" in site.values and site.constant("overwrite") is False,
            "overwrite=False",
        ),
        (is_zip, "a zip"),
    ):
        if clashes:
            message = f"`append` cannot be used with {other}"
            site.report.error(site.nodes["append"].span, message, "remove one of them")
    adding = _packing(site, "AppendedTable", "AppendedPackedTable")
    if site.values.get("check_header") == literal(False):
        adding = _packing(site, "AppendedRows", "AppendedPackedRows")
    if site.constant("append"):
        return adding
    return If(adding.type, (site.value("append"), adding, replacing))
