"""The language server. pygls answers a request that fails with an error, and goes on."""

import asyncio
import gc
import logging
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from tjc.diagnostics import Diagnostic, Report
from tjc.loader import Loader
from tjc.source import SourceFile, Span
from tjc.stages import CompileError, deep_recursion
from tjc.syntax import format_source
from tjc.tools.editor import queries
from tjc.tools.editor.protocol import Translator, markup, path_of
from tjc.tools.editor.symbols import Symbol
from tjc.tools.editor.workspace import Workspace

# Long enough to read the changes that came during a check, so that only the last is checked.
_PAUSE_SECONDS = 0.003
_TRIGGERS = [".", "(", "=", '"', "@", "`"]
_log = logging.getLogger(__name__)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: in applying an edit, pygls takes a form feed for a line end.
        super().__init__("tjc", version("tjc"), lsp.TextDocumentSyncKind.Full)
        self.sources = Workspace()
        self.uris: dict[Path, str] = {}
        self.published: dict[Path, list[lsp.Diagnostic]] = {}
        self.changed: set[Path] = set()
        self.pending: asyncio.TimerHandle | None = None

    @property
    def translator(self) -> Translator:
        return Translator(self.workspace.position_codec, self.uris)

    def file(self, document: lsp.TextDocumentIdentifier) -> SourceFile | None:
        """None unless it is an open `.tdsl` text."""
        path = path_of(document.uri)
        if path not in self.sources.texts or path.suffix == ".py":
            return None
        return Loader(Report()).read(path, self.sources.texts[path])

    def note_change(self, uri: str, is_open: bool = True) -> None:
        path = path_of(uri)
        self.uris[path] = uri
        text = self.workspace.get_text_document(uri).source if is_open else None
        self.sources.change(path, text)
        self.changed.add(path)
        self.check_soon()

    def check_soon(self) -> None:
        if self.pending:
            self.pending.cancel()
        self.pending = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self.check)

    def check(self) -> None:
        """Publish what has changed, for the open files and all that they import."""
        roots = [it for it in self.sources.texts if it.suffix != ".py"]
        found: dict[Path, list[lsp.Diagnostic]] = {it: [] for it in self.published}
        found |= {it: [] for it in roots}
        translator = self.translator
        for root in roots:
            for path, each in map(translator.diagnostic, self._diagnostics(root)):
                if each not in found.setdefault(path, []):
                    found[path].append(each)
        for path, diagnostics in found.items():
            if path in self.changed or diagnostics != self.published.get(path):
                uri = translator.uri(path)
                document = self.workspace.text_documents.get(uri)
                self.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(
                        uri, diagnostics, document.version if document else None
                    )
                )
        self.published = {k: v for k, v in found.items() if v or k in roots}
        self.changed.clear()

    def _diagnostics(self, path: Path) -> list[Diagnostic]:
        try:
            return self.sources.analysis(path).diagnostics
        except Exception as error:  # noqa: BLE001
            # One file's fault must not silence the others.
            _log.exception("cannot check %s", path)
            start = SourceFile(path, "", path).span_at(1)
            message = f"tjc failed while checking this file: {error!r}"
            return [Diagnostic("error", start, message, "this is a fault in tjc")]

    def symbol(self, params: lsp.HoverParams | lsp.DefinitionParams) -> Symbol | None:
        if not (file := self.file(params.text_document)):
            return None
        offset = self.translator.offset(file, params.position)
        return queries.symbol_at(self.sources, file, offset)


def _watch(ls: Server, params: lsp.InitializedParams) -> None:
    """Ask for news of files on disk, and of routines that are being edited."""
    abilities, wanted = ls.client_capabilities, dict[str, object]()
    watching = abilities.workspace and abilities.workspace.did_change_watched_files
    if watching and watching.dynamic_registration:
        wanted[lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES] = {
            "watchers": [{"globPattern": "**/*.{tdsl,py}"}]
        }
    syncing = abilities.text_document and abilities.text_document.synchronization
    if syncing and syncing.dynamic_registration:
        routines = {"documentSelector": [{"scheme": "file", "language": "python"}]}
        wanted[lsp.TEXT_DOCUMENT_DID_OPEN] = routines
        wanted[lsp.TEXT_DOCUMENT_DID_CLOSE] = routines
        wanted[lsp.TEXT_DOCUMENT_DID_CHANGE] = {**routines, "syncKind": 1}
    if wanted:
        listed = [lsp.Registration(it, it, options) for it, options in wanted.items()]
        ls.client_register_capability(lsp.RegistrationParams(listed))


def _edited(
    ls: Server, params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams
) -> None:
    ls.note_change(params.text_document.uri)


def _closed(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.note_change(params.text_document.uri, is_open=False)


def _disk_changed(ls: Server, params: object) -> None:
    ls.sources.analyses.clear()
    ls.check_soon()


def _complete(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    if not (file := ls.file(params.text_document)):
        return []
    offset = ls.translator.offset(file, params.position)
    return ls.translator.completions(*queries.completions(ls.sources, file, offset))


def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    symbol = ls.symbol(params)
    return lsp.Hover(markup(symbol.markdown)) if symbol and symbol.markdown else None


def _definition(ls: Server, params: lsp.DefinitionParams) -> lsp.Location | None:
    symbol = ls.symbol(params)
    return ls.translator.location(symbol.span) if symbol and symbol.span else None


def _format(ls: Server, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    if not (file := ls.file(params.text_document)):
        return []
    typed = ls.sources.texts[file.path]
    try:
        text = format_source(typed, file.path)
    except CompileError:  # The diagnostics show why.
        return []
    whole = ls.translator.range(Span(file, 0, len(file.text)))
    return [lsp.TextEdit(whole, text)] if text != typed else []


def _outline(ls: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    file = ls.file(params.text_document)
    module = ls.sources.analysis(file.path).unit.module if file else None
    return ls.translator.outline(module) if module else []


def serve() -> None:
    server = Server()
    for method, handler in (
        (lsp.INITIALIZED, _watch),
        (lsp.TEXT_DOCUMENT_DID_OPEN, _edited),
        (lsp.TEXT_DOCUMENT_DID_CHANGE, _edited),
        (lsp.TEXT_DOCUMENT_DID_CLOSE, _closed),
        (lsp.TEXT_DOCUMENT_DID_SAVE, _disk_changed),
        (lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, _disk_changed),
        (lsp.TEXT_DOCUMENT_HOVER, _hover),
        (lsp.TEXT_DOCUMENT_DEFINITION, _definition),
        (lsp.TEXT_DOCUMENT_FORMATTING, _format),
        (lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, _outline),
    ):
        server.feature(method)(handler)
    completion = lsp.CompletionOptions(trigger_characters=_TRIGGERS)
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, completion)(_complete)
    gc.freeze()
    gc.set_threshold(200_000)  # A check makes many objects, which live until the next.
    with deep_recursion():
        server.start_io()
