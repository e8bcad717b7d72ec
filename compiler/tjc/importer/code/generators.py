"""Code that makes rows or iterations, as a tPythonInput."""

import json
import re
from dataclasses import replace

from tjc.importer.code.blocks import Block, is_whole, unset
from tjc.importer.code.layout import Lines
from tjc.importer.code.sharing import flow_from, subjob_of
from tjc.importer.columns import schema_of
from tjc.importer.java.parsing import parse, parts
from tjc.importer.java.spelling import python_text
from tjc.importer.model import Column
from tjc.importer.parts import Part
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft

_YIELD = "_tjc_yield();"
_CATCHES_ALL = re.compile(r"catch\s*\([^)]*\b(Exception|RuntimeException|Throwable)\b")
# Those that give the same rows each time, and do nothing else.
_REPEATABLE = re.compile(
    r"tFileInput\w+|tFixedFlowInput|tFilter(Row|Columns)|tConvertType"
)


def _block(draft: Draft, before: str, after: str) -> Block:
    if _CATCHES_ALL.search(after) and not is_whole(after):
        raise Untranslatable("a `try` around other components")
    return Block(draft, parse(f"{before}\n{_YIELD}\n{after}"))


def add_generator(draft: Draft, before: str, after: str) -> None:
    """A row leaves between the two pieces of Java."""
    draft.append(_generator(_block(draft, before, after)))


def _generator(block: Block) -> Part:
    draft, root, held = block.draft, block.root, block.place.held
    start = block.held(block.use.mentioned(root))
    columns = [replace(it, scale=None) for it in draft.schema() if draft.is_linked()]
    values = [
        f"{json.dumps(it.name, ensure_ascii=False)}: "
        + (python_text(held[it.name]) if it.name in held else unset(it))
        for it in columns
        if it.name in held or not it.optional
    ]

    def leave() -> Lines:
        block.t.forget_what_changes_in()  # Other components run here.
        return [f"yield {{{', '.join(values)}}}"]

    block.statements.marks[_YIELD] = leave
    lines = block.lines(parts(root), root.end_byte)
    if any(_YIELD in it for it in lines):  # It is within a to-do.
        lines = [it.replace(_YIELD, "// A row leaves here.") for it in lines] + leave()
    (code,) = block.code(start + lines)
    draft.incoming = tuple(columns) or (Column("unused", "Integer"),)
    return draft.made("tPythonInput", schema=schema_of(draft.incoming), code=code)


def add_replay(draft: Draft, start: str, main: str, end: str) -> None:
    """A block that opens in `start` holds the components before it, and may repeat them.

    Their rows are kept instead, and the code goes over them each time.
    """
    block = _block(
        draft, f"{start}\nfor (Object _tjc_row : _tjc_rows) {{{main}", f"}}{end}"
    )
    if not _can_replay(block):
        raise Untranslatable("a Java block around the components before it")
    rows = nodes.index(nodes.name("globalMap"), f"rows of {draft.name}")
    block.t.variables["_tjc_rows"] = Value(rows, "List<Object>")
    block.statements.homes = {**block.statements.homes, "_tjc_row": nodes.name("row")}
    block.place.sees_row = True
    keeper = Part(
        "tPythonFlex",
        draft.job.fresh(f"{draft.name}_rows"),
        {
            "start": nodes.code(f"rows = {python_text(rows)} = []"),
            "main": nodes.code("rows.append(row)"),
        },
    )
    draft.append(keeper)
    draft.append(_generator(block), "on_component_ok")
    draft.differs(
        "Rows that a tJavaFlex's loop read again are read once, and kept in memory."
    )


def _can_replay(block: Block) -> bool:
    job, name = block.draft.job, block.draft.component.name
    before, after = flow_from(job, name, backwards=True), flow_from(job, name)
    subjob = subjob_of(job, name)
    links = [it for it in job.links if it.source in subjob]
    early = [it for it in links if it.source in before[1:]]
    return (
        all(_REPEATABLE.fullmatch(job.components[it].kind) for it in before[1:])
        and all(it.target in before or it.connector == "SUBJOB_OK" for it in early)
        and not any(it.connector.endswith("_ERROR") or it.style == 10 for it in links)
        and not any(it.is_lookup and it.source in after for it in links)
        and not block.read_earlier(parts(block.root), by_rows=True)
    )
