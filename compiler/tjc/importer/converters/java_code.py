"""tJava, tJavaRow and tJavaFlex."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from tjc.importer.code.blocks import Block, or_pass, unset
from tjc.importer.code.declarative import Declarative
from tjc.importer.code.jumps import ONCE, Frame, framed
from tjc.importer.code.layout import Comments, Lines, has_code, indented
from tjc.importer.code.sharing import code_of
from tjc.importer.columns import by_name, schema_of
from tjc.importer.draft import Draft
from tjc.importer.java.parsing import parse, parts, source
from tjc.importer.java.spelling import python_text
from tjc.importer.model import Column, Columns
from tjc.importer.passwords import without_passwords
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes

# Statements of our own, where tJavaFlex's main part starts and where its row leaves.
_MAIN, _ROW = "_tjc_main();", "_tjc_row();"
_SAMPLE = re.compile(r'\A\s*String foo = "bar";(?![^\0]*\bfoo\b)')
_KEPT = "is_kept"
_CATCHES_ALL = re.compile(r"catch\s*\([^)]*\b(Exception|RuntimeException|Throwable)\b")


def _java(draft: Draft) -> list[str]:
    def secret(name: str) -> str:
        wish = f"{draft.component.name}_{name}".lower()
        draft.job.context.password(wish)
        return f"context.{wish}"

    joined = without_passwords("\n\0".join(code_of(draft.component)), secret)
    return _SAMPLE.sub("", joined).split("\0")


def _iterates(draft: Draft) -> bool:
    return draft.is_linked("ITERATE")


def _finish(draft: Draft) -> None:
    """What an iterate link leads to runs once for each row."""
    if _iterates(draft):
        if not draft.parts:
            draft.add("tReplicate")
        draft.gives(draft.incoming)
        draft.main = draft.add("tFlowToIterate")


def _declared(
    draft: Draft, root: Node, statements: Sequence[Node], copied: Sequence[str] = ()
) -> bool:
    """Whether it could be said without Python."""
    known = dict(draft.job.differences)
    try:
        found = Declarative(draft, statements, copied)
    except Untranslatable:
        draft.job.differences = known
        return False
    found.add()
    comments = [it[2:] for it in Comments(root).before(root.end_byte)]
    if draft.parts:
        draft.parts[0].comments += comments
    return True


@converts(
    "tJava",
    "tPython",
    "tPythonFlex",
    "tPythonInput",
    "tMsgBox",
    "tSetContext",
    "tSetGlobalVar",
)
def java_once(draft: Draft) -> None:
    (java,) = _java(draft)
    if not draft.inputs:
        _unfed(draft, java, "")
        return
    root = parse(java)
    if parts(root):
        block = Block(draft, root)
        (start,) = block.code(block.lines(parts(root), root.end_byte))
        draft.add("tPythonFlex", start=start)
    if draft.is_linked() and draft.schema():
        draft.adapt()
    _finish(draft)


def _unfed(draft: Draft, before: str, after: str) -> None:
    """Code that runs by itself. Its row leaves, or its iteration runs, between the two."""
    if not draft.is_linked() and not _iterates(draft):
        root = parse(f"{before}\n{after}")
        if not _declared(draft, root, parts(root)):
            block = Block(draft, root)
            start = block.held(block.use.written(root))
            (code,) = block.code(
                or_pass(start + block.lines(parts(root), root.end_byte))
            )
            draft.add("tPython", code=code)
        return
    root = parse(f"{before}\n{_ROW}\n{after}")
    draft.incoming = _generator(draft, Block(draft, root), after)
    _finish(draft)


def _generator(
    draft: Draft, block: Block, after: str, first: Sequence[str] = ()
) -> Columns:
    if _CATCHES_ALL.search(after) and not _parses(after):
        raise Untranslatable("a `try` around other components")
    root, place = block.root, block.place
    start = block.held({*block.use.written(root), *first})
    columns = tuple(
        replace(it, scale=None) for it in draft.schema() * draft.is_linked()
    )
    columns = columns or (Column("unused", "Integer"),)

    def leave() -> Lines:
        block.t.forget_what_changes_in()
        given = (
            f'"{it.name}": {python_text(place.held[it.name]) if it.name in place.held else unset(it)}'
            for it in columns
            if it.name in place.held or not it.optional
        )
        return [f"yield {{{', '.join(given)}}}"]

    block.statements.marks[_ROW] = leave
    lines = block.lines(parts(root), root.end_byte)
    if not any(it.lstrip().startswith("yield") for it in lines):  # It is in a to-do.
        lines += leave()
    (code,) = block.code(start + lines)
    draft.add("tPythonInput", schema=schema_of(columns), code=code)
    return columns


def _parses(java: str) -> bool:
    try:
        parse(java)
    except Untranslatable:
        return False
    return True


@converts(
    "tJavaRow",
    "tPythonRow",
    "tPythonFlex",
    "tMap",
    "tMsgBox",
    "tSetContext",
    "tSetGlobalVar",
    "tPythonInput",
    "tPython",
)
def java_row(draft: Draft) -> None:
    (java,) = _java(draft)
    if draft.inputs:
        _for_each_row(draft, "", java, "", [])
    else:
        _unfed(draft, java, "")


@converts(
    "tJavaFlex",
    *(
        "tPythonFlex",
        "tPythonRow",
        "tPythonInput",
        "tPython",
        "tMap",
        "tMsgBox",
        "tSetContext",
        "tSetGlobalVar",
    ),
    ignores=["Version_V4.0"],
)
def java_flex(draft: Draft) -> None:
    start, main, end = _java(draft)
    copies_last = any([draft.flag("Version_V2_0"), draft.flag("Version_V3_2")])
    copied = []
    if draft.flag("DATA_AUTO_PROPAGATE") and draft.is_linked():
        copied = [
            it.name for it in draft.schema() if it.name in by_name(draft.incoming)
        ]
    if copies_last:
        main += "".join(f"\noutput_row.{it} = input_row.{it};" for it in copied)
        copied = []
    if not draft.inputs:
        _unfed(draft, f"{start}\n{main}", end)
    elif _parses(start) and _parses(end):
        _for_each_row(draft, start, main, end, copied)
    else:
        _replayed(draft, start, main, end, copied)


def _for_each_row(
    draft: Draft, start: str, main: str, end: str, copied: list[str]
) -> None:
    parse(main)  # Each part must be whole.
    root = parse(f"{start}\n{_MAIN}\n{main}\n{_ROW}\n{end}")
    every = parts(root)
    first, last = ([source(it) for it in every].index(mark) for mark in (_MAIN, _ROW))
    opening, body, closing = every[:first], every[first + 1 : last], every[last + 1 :]
    if opening or closing or not _declared(draft, root, body, copied):
        block = Block(draft, root)
        written = block.use.written(root)
        carried = block.use.carried(body, set(copied)) | block.use.written(
            *opening
        ) - set(copied)
        starting = block.held(carried) + block.lines(opening, every[first].start_byte)
        block.t.forget_what_changes_in(*body)
        known = set(block.t.not_null)
        lines, drops = _row_lines(block, body, every[last].start_byte, copied, written)
        block.t.not_null = known
        ending = block.lines(closing, root.end_byte)
        _add_row_code(block, (starting, lines, ending), copied, written, drops)
    _finish(draft)


def _row_lines(
    block: Block, body: list[Node], end: int, copied: list[str], written: set[str]
) -> tuple[Lines, bool]:
    """With whether it may drop a row."""
    place, incoming = block.place, by_name(block.draft.incoming)
    before, after = [], []
    for column in place.columns if block.draft.is_linked() or written else ():
        out, row = (python_text(nodes.member(it, column.name)) for it in ("out", "row"))
        if held := place.held.get(column.name):
            before += [f"{python_text(held)} = {row}"] * (column.name in copied)
            after.append(f"{out} = {python_text(held)}")
        elif column.name not in (*copied, *written) and (
            column.name in incoming or not column.optional
        ):
            before.append(f"{out} = {unset(column)}")
    place.sees_row = True
    frame = Frame(takes=("continue",))
    frame.step = lambda: drops.append(True) or []  # type: ignore[func-returns-value]
    drops: list[bool] = []
    with block.t.scope():
        lines = [
            *before,
            *framed(block.statements, frame, lambda: block.lines(body, end)),
            *after,
        ]
    place.sees_row = False
    if drops:
        flag = [f"out.{_KEPT} = True"] * (
            block.draft.is_linked() or _iterates(block.draft)
        )
        lines = [f"{ONCE}  # `continue` drops the row.", *indented([*lines, *flag])]
    return lines, bool(drops)


def _add_row_code(
    block: Block,
    lines: tuple[Lines, Lines, Lines],
    copied: list[str],
    written: set[str],
    drops: bool,
) -> None:
    draft, incoming = block.draft, by_name(block.draft.incoming)
    columns = draft.incoming
    if (draft.is_linked() or written) and draft.schema():
        columns = tuple(
            (
                incoming[it.name]
                if it.name in copied and it.name not in written
                else replace(it, scale=None)
            )
            for it in draft.schema()
        )
    drops = drops and (draft.is_linked() or _iterates(draft))
    made = columns
    if drops:  # A dropped row may lack any value.
        made = (
            *(replace(it, optional=True) for it in columns),
            Column(_KEPT, "Boolean"),
        )
    schema = schema_of(made) if made != draft.incoming else None
    if has_code(lines[0] + lines[2]):
        start, main, end = block.code(*lines)
        draft.add("tPythonFlex", schema=schema, start=start, main=main, end=end)
    else:
        (code,) = block.code(or_pass([*lines[0], *lines[1], *lines[2]]))
        draft.add("tPythonRow", schema=schema, code=code)
    draft.incoming = made
    if drops:
        draft.add("tFilterRow", where=nodes.member("row", _KEPT))
        draft.adapt(to=columns)


def _replayed(draft: Draft, start: str, main: str, end: str, copied: list[str]) -> None:
    raise Untranslatable("a Java block around the components before it")


@converts("tLibraryLoad")
def library(draft: Draft) -> None:
    """Code that uses its classes is a to-do by itself."""
    name = draft.text("LIBRARY").strip('"').rpartition("/")[2]
    draft.add("tPython", code="pass").comments.append(f"Talend loaded {name} here.")
