"""The answers to an editor's questions about one place."""

import re

from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.finishing import draft_at
from tjc.tools.editor import places, symbols
from tjc.tools.editor.cursor import cursor_at, word_at
from tjc.tools.editor.symbols import Role, Symbol
from tjc.tools.editor.workspace import Workspace

_REST_OF_CHOICE = re.compile(r"""(?:[\w.-]*["'])?""")
_EQUALS = re.compile(r"(?: *=(?!=))?")


def completions(
    workspace: Workspace, file: SourceFile, offset: int
) -> tuple[list[Symbol], Span]:
    """What can stand here, and the text that it would replace."""
    word = word_at(file, offset)
    cursor = cursor_at(workspace, word)
    if cursor is None:
        keywords = draft_at(file.text, word.start).keywords(word.start)
        return symbols.plain(Role.KEYWORD, keywords), word
    found = places.candidates(cursor)
    if isinstance(cursor.leaf, tree.String):
        string = Span(file, cursor.leaf.span.start, offset)
        is_on_one_line = "\n" not in string.text
        return found if is_on_one_line else [], _extended(string, _REST_OF_CHOICE)
    are_options = found and found[0].role is Role.OPTION
    return found, _extended(word, _EQUALS) if are_options else word


def _extended(span: Span, following: re.Pattern[str]) -> Span:
    found = following.match(span.file.text, span.end)
    return Span(span.file, span.start, found.end() if found else span.end)


def symbol_at(workspace: Workspace, file: SourceFile, offset: int) -> Symbol | None:
    word = word_at(file, offset)
    cursor = cursor_at(workspace, word) if word.text else None
    return places.meaning(cursor) if cursor else None
