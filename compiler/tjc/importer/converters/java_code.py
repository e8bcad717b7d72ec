"""tJava, tJavaRow and tJavaFlex."""

import re

from tjc.importer.code.blocks import Block, is_whole, or_pass
from tjc.importer.code.declarative import add_declared
from tjc.importer.code.generators import add_generator, add_replay
from tjc.importer.code.guards import add_guard
from tjc.importer.code.row_code import RowCode
from tjc.importer.code.sharing import code_of
from tjc.importer.columns import by_name
from tjc.importer.draft import Draft
from tjc.importer.java.parsing import parse, parts
from tjc.importer.passwords import without_passwords
from tjc.importer.registry import converts

_SAMPLE = re.compile(r'(?s)\A\s*String foo = "bar";(?!.*\bfoo\b)')  # A new tJava's.
_KINDS = ("tPython", "tPythonRow", "tPythonFlex", "tPythonInput")
_KINDS_WITHOUT_PYTHON = ("tMap", "tMsgBox", "tSetContext", "tSetGlobalVar")


def _java(draft: Draft) -> list[str]:
    def secret(name: str) -> str:
        wish = f"{draft.component.name}_{name}".lower()
        draft.job.context.password(wish, in_text=True)
        return f"context.{wish}"

    joined = without_passwords("\n\0".join(code_of(draft.component)), secret)
    return _SAMPLE.sub("", joined).split("\0")


def _whole_code(draft: Draft, java: str) -> object:
    block = Block(draft, root := parse(java))
    start = block.held(block.use.mentioned(root))
    return block.code(
        or_pass(start + block.starting_lines(parts(root), root.end_byte))
    )[0]


def _unfed(draft: Draft, before: str, after: str = "") -> None:
    """Its one row leaves, or its iteration runs, between the two pieces of Java."""
    surrounds = not is_whole(after) or parts(parse(after))
    if draft.is_linked() or (draft.is_linked("ITERATE") and surrounds):
        if not add_guard(draft, f"{before}\n{after}"):
            add_generator(draft, before, after)
    elif not add_declared(draft, root := parse(f"{before}\n{after}"), parts(root)):
        draft.add("tPython", code=_whole_code(draft, f"{before}\n{after}"))


@converts("tJava", *_KINDS, *_KINDS_WITHOUT_PYTHON[1:])
def java_once(draft: Draft) -> None:
    """In a flow too, its code runs once, before the rows."""
    (java,) = _java(draft)
    if not draft.inputs:
        _unfed(draft, java)
    else:
        if parts(parse(java)):
            draft.add("tPythonFlex", start=_whole_code(draft, java))
        if draft.is_linked() and draft.schema():
            draft.adapt()


@converts("tJavaRow", *_KINDS, *_KINDS_WITHOUT_PYTHON)
def java_row(draft: Draft) -> None:
    (java,) = _java(draft)
    if draft.inputs:
        RowCode(draft, ["", java, ""]).add()
    else:
        _unfed(draft, java)


@converts("tJavaFlex", *_KINDS, *_KINDS_WITHOUT_PYTHON, ignores=["Version_V4.0"])
def java_flex(draft: Draft) -> None:
    start, main, end = _java(draft)
    copied = [it.name for it in draft.schema() if it.name in by_name(draft.incoming)]
    copied *= draft.flag("DATA_AUTO_PROPAGATE") and draft.is_linked()
    copying = "".join(f"\noutput_row.{it} = input_row.{it};" for it in copied)
    if draft.flag("Version_V2_0") | draft.flag("Version_V3_2"):  # They copy last.
        main, copied, copying = main + copying, [], ""
    if not draft.inputs:
        _unfed(draft, f"{start}\n{main}", end)
    elif is_whole(start) and is_whole(end):
        RowCode(draft, [start, main, end], copied).add()
    else:
        add_replay(draft, start, f"{copying}\n{main}", end)


@converts("tLibraryLoad", "tPython")
def library(draft: Draft) -> None:
    """Code that uses its classes is a to-do by itself."""
    name = draft.text("LIBRARY").strip('"').rpartition("/")[2]
    draft.add("tPython", code="pass").comments.append(f"Talend loaded {name} here.")
