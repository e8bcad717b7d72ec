"""The compiler's places, diagnostics and symbols, in the protocol's terms."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec

from tjc.analysis.graph import definitions
from tjc.diagnostics import Diagnostic
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.tools.editor.symbols import Role, Symbol

_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}
_ITEM_KINDS = {
    Role.KEYWORD: lsp.CompletionItemKind.Keyword,
    Role.KIND: lsp.CompletionItemKind.Class,
    Role.COMPONENT: lsp.CompletionItemKind.Reference,
    Role.OPTION: lsp.CompletionItemKind.Property,
    Role.CHOICE: lsp.CompletionItemKind.EnumMember,
    Role.PORT: lsp.CompletionItemKind.Event,
    Role.COLUMN: lsp.CompletionItemKind.Field,
    Role.VARIABLE: lsp.CompletionItemKind.Variable,
    Role.FUNCTION: lsp.CompletionItemKind.Function,
    Role.TYPE: lsp.CompletionItemKind.TypeParameter,
    Role.DEFINITION: lsp.CompletionItemKind.Module,
}
_OUTLINE_KINDS = {
    tree.Job: lsp.SymbolKind.Class,
    tree.Joblet: lsp.SymbolKind.Function,
    tree.Schema: lsp.SymbolKind.Struct,
    tree.ContextGroup: lsp.SymbolKind.Namespace,
}


def path_of(uri: str) -> Path:
    """A buffer that has no file yet is taken to be in the current folder."""
    return Path(os.path.realpath(to_fs_path(uri) or uri.replace("/", "_")))


def markup(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)


class Translator:
    def __init__(self, codec: PositionCodec, uris: dict[Path, str]) -> None:
        self.codec = codec
        self.uris = uris  # Of the open files, as the editor spells them.

    def uri(self, path: Path) -> str:
        return self.uris.get(path) or from_fs_path(str(path)) or ""

    def offset(self, file: SourceFile, position: lsp.Position) -> int:
        if position.line >= len(file.lines):
            return len(file.text)
        line = file.lines[position.line]
        units = min(position.character, self.codec.client_num_units(line))
        found = self.codec.position_from_client_units([line], lsp.Position(0, units))
        return file.line_starts[position.line] + found.character

    def position(self, file: SourceFile, offset: int) -> lsp.Position:
        here = Span(file, offset, offset)
        before = file.lines[here.line - 1][: here.column - 1]
        return lsp.Position(here.line - 1, self.codec.client_num_units(before))

    def range(self, span: Span) -> lsp.Range:
        start, end = (self.position(span.file, it) for it in (span.start, span.end))
        return lsp.Range(start, end)

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri(span.file.path), self.range(span))

    def diagnostic(self, found: Diagnostic) -> tuple[Path, lsp.Diagnostic]:
        span, related = found.span, found.related
        if span.uses and span.uses[-1].file.path != span.file.path:
            # Its caller is to blame, and the joblet's file may not be open.
            span = span.uses[-1]
            others = (it for it in related if it[0] != span)
            related = ((found.span, "here in the joblet"), *others)
        return span.file.path, lsp.Diagnostic(
            self.range(span),
            found.message + (f"\nhint: {found.hint}" if found.hint else ""),
            severity=_SEVERITIES[found.severity],
            source="tjc",
            related_information=[
                lsp.DiagnosticRelatedInformation(self.location(place), label)
                for place, label in related
            ],
        )

    def completions(
        self, found: Sequence[Symbol], replaced: Span
    ) -> list[lsp.CompletionItem]:
        where = self.range(replaced)
        quote = replaced.text[:1] if replaced.text[:1] in ("`", "'") else ""
        return [
            lsp.CompletionItem(
                it.spelling,
                kind=_ITEM_KINDS[it.role],
                detail=it.signature or None,
                documentation=markup(it.summary) if it.doc else None,
                sort_text=f"{at:04}",
                filter_text=(
                    it.spelling if replaced.text[:1] == '"' else quote + it.name
                ),
                text_edit=lsp.TextEdit(where, it.spelling),
            )
            for at, it in enumerate(found)
        ]

    def outline(self, module: tree.Module) -> list[lsp.DocumentSymbol]:
        return [
            self._entry(item.name, item, kind, list(self._components(item)))
            for item in module.items
            if isinstance(item, tree.Definition)
            and (kind := _OUTLINE_KINDS.get(type(item)))
        ]

    def _components(self, item: tree.Definition) -> Iterator[lsp.DocumentSymbol]:
        statements = item.statements if isinstance(item, tree.Job | tree.Joblet) else ()
        for stop in definitions(
            [it for it in statements if isinstance(it, tree.Chain)]
        ):
            assert stop.component
            kind = stop.component.kind
            entry = self._entry(stop.label or kind, stop, lsp.SymbolKind.Object, [])
            entry.detail = kind.text if stop.label else None
            yield entry

    def _entry(
        self,
        name: tree.Name,
        whole: tree.Node,
        kind: lsp.SymbolKind,
        children: list[lsp.DocumentSymbol],
    ) -> lsp.DocumentSymbol:
        ranges = self.range(whole.span), self.range(name.span)
        return lsp.DocumentSymbol(name.span.text, kind, *ranges, children=children)
