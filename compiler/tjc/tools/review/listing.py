"""A job's source and its Python as HTML, in which a shared key pairs their parts."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path

from markupsafe import Markup
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Number, Operator, String

from tjc.ir.jobs import Job
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.tools.review.project import Project, walk
from tjc.tools.review.source_map import Place, SourceMap, place_of

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword, "k"),
    (Operator.Word, "k"),
)
# Python's lexer does for .tdsl too, given its keywords.
_WORDS = {"job", "joblet", "schema", "context", "env", "globals", "output", "let"}
_WORDS |= {"inner", "left", "join", "on", "where", "otherwise", "unmatched"}


@dataclass(frozen=True)
class Line:
    number: int | None  # None for a note on lines that are left out.
    html: Markup
    key: str = ""


class Listing:
    def __init__(self, project: Project, job: Job) -> None:
        self.project, self.job = project, job
        self.entries = {
            key: it.span for key, it in project.context_entries(job).items()
        }
        self.map = SourceMap(job, project.module(job), self.entries)
        components = dict.fromkeys(place_of(it.span) for it in job.components.values())
        self.keys = {place: f"s{number}" for number, place in enumerate(components)}
        for place in dict.fromkeys(self.map.places.values()):
            # The key of a tMap's line starts with the tMap's, so they are marked with it.
            around = (
                f"{self.keys[it]}-"
                for it in components
                if it.path == place.path and it.start <= place.start < it.end
            )
            self.keys.setdefault(place, f"{next(around, 's')}{len(self.keys)}")

    def python(self) -> Iterator[Line]:
        lines, children = self.map.lines, self.map.children
        for first, last in ((1, children.start), (children.stop or 1, len(lines) + 1)):
            if children and first > 1:
                yield Line(None, Markup("The child jobs' code is on their own pages."))
            text = "\n".join(lines[first - 1 : last - 1]) if last else ""
            marked = _marked(text, [""] * len(text), ()) if text else []
            for number, html in enumerate(marked, first):
                place = self.map.places.get(number)
                yield Line(number, html, self.keys[place] if place else "")
        yield Line(None, Markup("The support code that follows is left out."))

    def sources(self) -> Iterator[tuple[str, list[Line]]]:
        """Its own file without the other jobs, then its joblets and context groups."""
        job, folder = self.job, self.job.span.file.path.parent
        spans = [job.span, *(it.span for it in job.components.values())]
        for path in dict.fromkeys(
            it.file.path for it in (*spans, *self.entries.values())
        ):
            name = Path(os.path.relpath(path, folder)).as_posix()
            yield name, list(self._source(self.project.loader.files[path]))

    def _source(self, file: SourceFile) -> Iterator[Line]:
        own = self.project.syntax(self.job)
        items = self.project.items(file)
        others = [it for it in items if isinstance(it, tree.Job) and it is not own]
        starts = [0, *(it.span.end for it in others)]
        ends = [*(it.span.start for it in others), len(file.text)]
        marks = self._marks(file, own)
        for after, end in zip(starts, ends):
            text = file.text[after:end].strip("\n")
            if not text.strip():
                continue
            start = file.text.index(text, after)
            if file.text[:start].strip():
                yield Line(None, Markup("…"))
            keys = [""] * len(text)
            for place, key in marks:
                if start <= place.start < end:
                    at, size = place.start - start, place.end - place.start
                    keys[at : at + size] = [key] * size
            lines = _marked(text, keys, _WORDS)
            yield from (
                Line(*it) for it in enumerate(lines, Span(file, start, end).line)
            )

    def _marks(self, file: SourceFile, own: tree.Job) -> list[tuple[Place, str]]:
        """The longest first, so that the parts of a tMap are marked over it."""
        marks = list(self.keys.items())
        for stop in walk(own):
            label = stop.label if isinstance(stop, tree.Stop) else None
            if label and (component := self.job.components.get(label.text)):
                marks.append(
                    (place_of(label.span), self.keys[place_of(component.span)])
                )
        here = (it for it in marks if it[0].path == file.path)
        return sorted(here, key=lambda it: it[0].start - it[0].end)


def _marked(text: str, keys: Sequence[str], words: Collection[str]) -> list[Markup]:
    """Each line, coloured by syntax, with the key that each character has."""
    classes = [""] * len(text)
    for at, token, word in PythonLexer().get_tokens_unprocessed(text + "\n"):
        name = next((name for kind, name in _CLASSES if token[: len(kind)] == kind), "")
        is_keyword = word in words and text.startswith(" ", at + len(word))
        classes[at : at + len(word)] = [name or "k" * is_keyword] * len(word)
    lines, start = [], 0
    for line in text.split("\n"):
        html, end = "", start + len(line)
        for key, keyed in groupby(range(start, end), keys.__getitem__):
            inner = ""
            for name, run in groupby(keyed, classes.__getitem__):
                part = escape("".join(map(text.__getitem__, run)), quote=False)
                inner += f'<i class="{name}">{part}</i>' if name else part
            html += f'<span data-key="{key}">{inner}</span>' if key else inner
        lines.append(Markup(html))
        start = end + 1
    return lines
