"""Proposes a schema for a delimited file or a sheet, and tries it on the whole file."""

from collections import Counter
from pathlib import Path
from typing import Any

from tjc.api import UsageError
from tjc.ir.types import STR, Column
from tjc.runtime import headers, numbers
from tjc.syntax.printer import spelt_name
from tjc.tools.proposals.column_types import PLAIN, ColumnSurvey, Marks, value_type
from tjc.tools.proposals.proposal import (
    Proposal,
    plain_name,
    schema_name,
    snake_case,
    spelt,
)
from tjc.tools.proposals.tables_in_files import (
    TextTable,
    looks_like_data,
    scratch_flow,
    table_in,
)


def propose_for_file(
    path: str, header: bool | None, options: dict[str, Any]
) -> Proposal:
    """`options` are the reader's. Its failures are raised as they are."""
    table, proposal = table_in(path, options), Proposal(schema_name(Path(path).stem))
    names = _column_names(table, header, proposal.heading)
    surveys = _surveyed(table, names)
    marks, rival = _number_marks(table, list(surveys.values()))
    for name, survey in surveys.items():
        kind, proposal.remarks[name] = survey.proposed(marks, rival)
        proposal.columns.append(Column(name, kind))
    if marks != PLAIN and any(it.type.numeric for it in proposal.columns):
        pairs = zip(("decimal_mark", "thousands"), marks, PLAIN)
        options |= {name: mark for name, mark, usual in pairs if mark != usual}
    _try(table, proposal)
    written = "".join(f", {name}={spelt(value)}" for name, value in options.items())
    reader = f"{table.component}(file={spelt(path)}, schema={proposal.name}{written})"
    proposal.heading.insert(0, reader)
    return proposal


def _column_names(
    table: TextTable, header: bool | None, remarks: list[str]
) -> list[str]:
    """Also sets the options by which a reader finds those columns."""
    top = table.top()
    if not top.rows:
        raise UsageError(f"{table.path} has no rows")
    above, titles = top.rows[0]
    remarks += top.remarks
    if header is None and looks_like_data(top.rows):
        remarks.append(
            "The first row looks like data; if it names the columns, say --header."
        )
        header = False
    if header is False:
        width = Counter(len(it) for _, it in top.rows).most_common(1)[0][0]
        names = [f"column_{at + 1}" for at in range(width)]
    else:
        used = {
            at for _, cells in top.rows for at, it in enumerate(cells) if it.strip()
        }
        named = [it for at, it in enumerate(titles) if at in used]
        keys = set(map(headers.header_key, named))
        if len(keys - {""}) == len(named) and "`" not in "".join(named):
            is_far = above - table.options.get("skip", 0) >= headers.HEADER_LINES
            table.options |= {"skip": above} if is_far else {}
            return list(map(_name_in_header, named))
        remarks.append(
            "The header has a blank or doubled name, so columns go by position."
        )
        names = headers.distinct_names(list(enumerate(map(plain_name, titles), 1)), ())
        above += 1 + sum(it.count("\n") for it in titles) * (not table.is_sheet)
    table.options |= (
        {"header": False} | ({"skip": above} if above else {}) | top.by_position
    )
    return names


def _name_in_header(title: str) -> str:
    """A reader ignores letter case, spaces and underscores, but nothing else."""
    name = snake_case(title)
    is_same = headers.header_key(name) == headers.header_key(title)
    return name if is_same and spelt_name(name) == name else " ".join(title.split())


def _surveyed(table: TextTable, names: list[str]) -> dict[str, ColumnSurvey]:
    surveys = {name: ColumnSurvey(table.is_sheet) for name in names}
    columns = dict.fromkeys(names, value_type(STR))
    has_short = has_long = False
    with scratch_flow() as scope:
        for fields, _, bad_rows in table.reader(
            scope, columns, **table.options
        ).blocks():
            for survey, cells in zip(surveys.values(), fields):
                table.add_cells(survey, cells)
            for bad in bad_rows:
                is_long = bool(bad.surplus.partition(": ")[2].strip("',;|\\t "))
                has_long |= is_long or table.is_sheet
                has_short |= bad.code == "FIELD_COUNT" and not is_long
    # `ragged` would also drop a long row's last fields, which are better reported.
    if has_short and not has_long and "ragged" not in table.options:
        table.options["ragged"] = True
        return _surveyed(table, names)
    return surveys


def _number_marks(
    table: TextTable, surveys: list[ColumnSurvey]
) -> tuple[Marks, Marks | None]:
    """Those under which most columns are numbers, and others that read as many otherwise."""
    counts = {
        marks: sum(it.is_number(marks) for it in surveys)
        for marks in surveys[0].numbers
    }
    best, *tied = (it for it in counts if counts[it] == max(counts.values()))
    numeric = [it for it in surveys if it.is_number(best)]
    rivals = (
        marks
        for marks in tied
        if all(it.is_number(marks) for it in numeric)
        and not all(it.is_read_alike(best, marks) for it in numeric)
    )
    # A file that is cut at commas has no decimal commas, so `1.234` is plain there.
    is_plain = best == PLAIN and table.separator == ","
    return best, None if is_plain else next(rivals, None)


def _try(table: TextTable, proposal: Proposal) -> None:
    options = dict(table.options)
    marks = {
        it: options.pop(it) for it in ("decimal_mark", "thousands") if it in options
    }
    options |= {"numbers": numbers.NumberMarks(**marks)} if marks else {}
    columns = {it.name: value_type(it.type) for it in proposal.columns}
    count, first = 0, ""
    faults: dict[str, str] = {}
    with scratch_flow() as scope:
        for _, rejects in table.reader(scope, columns, **options).rows_and_rejects():
            for *_, code, message, line in rejects:
                for name in columns if code == "BAD_VALUE" else ():
                    if message.startswith(f"{name}: ") and columns[name].name != "str":
                        faults.setdefault(name, message.removeprefix(f"{name}: "))
                count, first = count + 1, first or f"line {line}: {message}"
    if faults:  # Such as a number that is too large for a float.
        proposal.remarks |= {name: f"text, as {why}" for name, why in faults.items()}
        proposal.columns = [
            Column(it.name, STR.or_none(it.type.optional)) if it.name in faults else it
            for it in proposal.columns
        ]
        _try(table, proposal)
    elif count:
        proposal.is_readable = False
        proposal.heading.append(
            f"Bad rows, for `.reject`: {count:,}. The first is on {first}"
        )
