"""An editor, as far as `tjc lsp` can tell: pygls' client, over standard input and output."""

import asyncio
import sys

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

PATIENCE = 60
TJC_LSP = (sys.executable, "-m", "tjc", "lsp")


class Editor:
    def __init__(self, command=TJC_LSP, capabilities=None):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("editor", "1")
        self.versions, self.shown, self.registered = {}, {}, []
        self.news = asyncio.Event()

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def show(params):
            self.shown[params.uri] = params
            self.news.set()

        @self.client.feature(lsp.CLIENT_REGISTER_CAPABILITY)
        def register(params):
            self.registered += [it.method for it in params.registrations]

        self.wait(self.client.start_io(*command))
        abilities = capabilities or lsp.ClientCapabilities()
        self.request(lsp.INITIALIZE, lsp.InitializeParams(abilities))
        self.notify(lsp.INITIALIZED, lsp.InitializedParams())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.request(lsp.SHUTDOWN, None)
        self.notify(lsp.EXIT, None)
        self.wait(self.client.stop())
        self.loop.close()

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, PATIENCE))

    def request(self, method, params):
        async def ask():
            return await self.client.protocol.send_request_async(method, params)

        return self.wait(ask())

    def notify(self, method, params):
        async def tell():
            self.client.protocol.notify(method, params)

        self.wait(tell())

    def type(self, path, text):
        """Open or change a file, without saving it."""
        uri = path.as_uri()
        is_open = uri in self.versions
        version = self.versions[uri] = self.versions.get(uri, 0) + 1
        if is_open:
            document = lsp.VersionedTextDocumentIdentifier(version, uri)
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            params = lsp.DidChangeTextDocumentParams(document, [change])
            self.notify(lsp.TEXT_DOCUMENT_DID_CHANGE, params)
        else:
            item = lsp.TextDocumentItem(uri, "tdsl", version, text)
            self.notify(lsp.TEXT_DOCUMENT_DID_OPEN, lsp.DidOpenTextDocumentParams(item))

    def close(self, path):
        del self.versions[path.as_uri()]
        params = lsp.DidCloseTextDocumentParams(identify(path))
        self.notify(lsp.TEXT_DOCUMENT_DID_CLOSE, params)

    def diagnostics(self, path, until=lambda found: True):
        """Those of the file's latest text, once they meet the condition."""
        uri = path.as_uri()
        while not (
            (shown := self.shown.get(uri))
            and shown.version == self.versions.get(uri)
            and until(shown.diagnostics)
        ):
            self.news.clear()
            self.wait(self.news.wait())
        return list(shown.diagnostics)

    def complete(self, path, position):
        params = lsp.CompletionParams(identify(path), position)
        return self.request(lsp.TEXT_DOCUMENT_COMPLETION, params)

    def hover(self, path, position):
        params = lsp.HoverParams(identify(path), position)
        found = self.request(lsp.TEXT_DOCUMENT_HOVER, params)
        return found and found.contents.value

    def definition(self, path, position):
        params = lsp.DefinitionParams(identify(path), position)
        return self.request(lsp.TEXT_DOCUMENT_DEFINITION, params)


def identify(path):
    return lsp.TextDocumentIdentifier(path.as_uri())


def position_after(text):
    *lines, last = text.split("\n")
    return lsp.Position(len(lines), len(last.encode("utf-16-le")) // 2)
