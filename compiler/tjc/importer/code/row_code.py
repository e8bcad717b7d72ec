"""Code that runs for each row, as a tPythonRow or a tPythonFlex."""

from collections.abc import Sequence
from dataclasses import replace

from tjc.importer.code.blocks import Block, or_pass, unset
from tjc.importer.code.declarative import add_declared
from tjc.importer.code.jumps import ONCE, Frame, framed
from tjc.importer.code.layout import Lines, has_code, indented
from tjc.importer.columns import by_name, schema_of
from tjc.importer.java.parsing import parse, parts, source
from tjc.importer.java.spelling import python_text
from tjc.importer.model import Column
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft

_BORDER = "_tjc_border();"  # A statement of our own, on each side of the main part.
_KEPT = "is_kept"


class RowCode:
    """`copied` are the output columns that start each row as the incoming ones."""

    def __init__(
        self, draft: Draft, java: Sequence[str], copied: Sequence[str] = ()
    ) -> None:
        for part in java:
            parse(part)  # Each must be whole.
        self.draft, self.copied = draft, copied
        self.root = parse(f"\n{_BORDER}\n".join(java))
        every = parts(self.root)
        first, last = (at for at, it in enumerate(every) if source(it) == _BORDER)
        self.start, self.main, self.end = (
            every[:first],
            every[first + 1 : last],
            every[last + 1 :],
        )
        self.borders = every[first].start_byte, every[last].start_byte
        self.drops = False

    def add(self) -> None:
        draft, root = self.draft, self.root
        if not (self.start or self.end) and add_declared(
            draft, root, self.main, self.copied
        ):
            return
        block = Block(draft, root)
        use, t = block.use, block.t
        self.written = use.written(root)
        held = use.carried(self.main, set(self.copied)).union(
            *map(use.mentioned, self.start + self.end)
        )
        start = block.held(held) + block.starting_lines(self.start, self.borders[0])
        t.forget_what_changes_in(*self.main)
        known = set(t.not_null)
        main = self._main(block)
        t.not_null = known
        end = block.lines(self.end, root.end_byte)
        self._add(block, start, main, end)

    @property
    def _has_output(self) -> bool:
        return bool(self.draft.schema() and (self.draft.is_linked() or self.written))

    def _main(self, block: Block) -> Lines:
        place, incoming = block.place, by_name(self.draft.incoming)
        before, after = [], []
        for column in place.columns * self._has_output:
            name = column.name
            out, row = (python_text(nodes.member(it, name)) for it in ("out", "row"))
            if held := place.held.get(name):
                before += [f"{python_text(held)} = {row}"] * (name in self.copied)
                after.append(f"{out} = {python_text(held)}")
            elif name not in (*self.copied, *self.written) and (
                name in incoming or not column.optional
            ):
                before.append(f"{out} = {unset(column)}")
        frame, place.sees_row = Frame(takes=("continue",)), True
        with block.t.scope():
            own = framed(
                block.statements, frame, lambda: block.lines(self.main, self.borders[1])
            )
        lines, place.sees_row = [*before, *own, *after], False
        if not frame.is_left:
            return lines
        self.drops = self.draft.is_linked() or self.draft.is_linked("ITERATE")
        lines += [f"out.{_KEPT} = True"] * self.drops
        return [f"{ONCE}  # `continue` drops the row.", *indented(lines)]

    def _column(self, declared: Column) -> Column:
        if declared.name in self.copied and declared.name not in self.written:
            return by_name(self.draft.incoming)[declared.name]
        return replace(declared, scale=None)

    def _add(self, block: Block, start: Lines, main: Lines, end: Lines) -> None:
        draft = self.draft
        wanted = made = (
            tuple(map(self._column, draft.schema()))
            if self._has_output
            else draft.incoming
        )
        if self.drops:  # A dropped row may lack any value.
            made = (
                *(replace(it, optional=True) for it in wanted),
                Column(_KEPT, "Boolean"),
            )
        schema = schema_of(made) if made != draft.incoming else None
        if has_code(start + end):
            options = dict(zip(("start", "main", "end"), block.code(start, main, end)))
            draft.add("tPythonFlex", schema=schema, **options)
        else:
            draft.add(
                "tPythonRow",
                schema=schema,
                code=block.code(or_pass(start + main + end))[0],
            )
        draft.incoming = made
        if self.drops:
            draft.add("tFilterRow", where=nodes.member("row", _KEPT))
            draft.adapt(to=wanted)
