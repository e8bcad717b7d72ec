"""Adding rows to an XML file, by replacing it with a longer copy."""

from __future__ import annotations

import codecs
import fcntl
import os
import re
import shutil
import tempfile
import zlib
from typing import IO, Any
from xml.parsers import expat

from .failure import JobFailure
from .output_file import OutputFile
from .xml_markup import XML_HOLE
from .xml_writer import GroupedXmlWriter, XmlWriter

XML_ENDING_BYTES = 65_536


class AppendedXmlFile(OutputFile):
    """The old file is read under a lock, which is held until it has been replaced."""

    def __init__(self, writer: XmlWriter) -> None:
        super().__init__(writer.flow, writer.component, writer.name)
        self.tree, self.encoding = writer.markup.tree, writer.encoding
        before, _, after = writer.markup.bare_root().partition(XML_HOLE)
        self.ending = f"{after}\n".encode(self.encoding)
        opening = writer.declaration() + before
        self.opening_size = len(opening.encode(self.encoding, "xmlcharrefreplace"))

    def prepare(self) -> None:
        self.lock_target()
        if os.path.exists(self.path) and os.path.getsize(self.path):
            folder = os.path.dirname(self.path)
            with (
                open(self.path, "rb") as old,
                tempfile.TemporaryFile(dir=folder) as new,
            ):
                self.check_old(old)
                self.stream.flush()
                with open(self.work_path, "rb") as written:
                    written.seek(self.opening_size)
                    shutil.copyfileobj(written, new)
                self.copy_old(old)
                new.seek(0)
                shutil.copyfileobj(new, self.stream)
                self.stream.truncate()
        super().prepare()

    def lock_target(self) -> None:
        """The lock is a file of its own, as the target is replaced and may not exist."""
        path = self.beside(f"lock-{zlib.crc32(os.fsencode(self.path)):08x}")
        while True:
            lock = self.flow.cleanup.enter_context(open(path, "ab"))  # noqa: SIM115
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_nlink:  # Or else its last holder removed it.
                self.flow.cleanup.callback(os.remove, path)
                return

    def refusal(self, reason: str) -> JobFailure:
        return JobFailure(f"cannot append to {self.name}: {reason}", self.component)

    def check_old(self, old: IO[bytes]) -> None:
        def declared(_: Any, encoding: str | None, __: Any) -> None:
            encodings.append(encoding or "utf-8")

        def refuse_entity(name: str, *_: Any) -> None:
            raise self.refusal(f"it declares the entity {name}")

        def root_started(_: str, attributes: dict[str, str]) -> None:
            parser.StartElementHandler = None
            for name, value in self.tree.root.fixed.items():
                if attributes.get(name) != value:
                    raise self.refusal(f'its root lacks {name}="{value}"')

        parser, encodings = expat.ParserCreate(), ["utf-8"]
        parser.XmlDeclHandler, parser.EntityDeclHandler = declared, refuse_entity
        parser.StartElementHandler = root_started
        try:
            parser.ParseFile(old)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise self.refusal(f"bad XML: {error}") from None
        if codecs.lookup(encodings[-1]).name != codecs.lookup(self.encoding).name:
            raise self.refusal(f"it is in {encodings[-1]}, not in {self.encoding}")

    def copy_old(self, old: IO[bytes]) -> None:
        """All but the closing tags, which the new rows bring."""
        inner, *outer = map(re.escape, re.findall(rb"</(.+?)>", self.ending))
        # The innermost may be written <name/>.
        pattern = rb"(?:(?<!\s)\s*</%s\s*>|(<%s(?:\s[^<>]*?)?)/>)" % (inner, inner)
        pattern += b"".join(rb"\s*</%s\s*>" % name for name in outer)
        start = old.seek(max(os.path.getsize(self.path) - XML_ENDING_BYTES, 0))
        if not (found := re.search(pattern + rb"\s*\Z", old.read())):
            tags = "".join(self.ending.decode(self.encoding).split())
            raise self.refusal(f"it does not end with {tags}")
        old.seek(0)
        self.stream.seek(0)
        shutil.copyfileobj(old, self.stream)
        self.stream.seek(start + found.start())
        self.stream.write(found[1] + b">" if found[1] else b"")


class AppendingXmlWriter(XmlWriter):
    def open_file(self) -> None:
        self.file = AppendedXmlFile(self)
        if "<".encode(self.encoding) != b"<":
            raise self.file.refusal(f"that is not supported in {self.encoding}")
        self.file.start(self.encoder.encode(self.declaration()), b"")


class AppendingGroupedXmlWriter(AppendingXmlWriter, GroupedXmlWriter):
    """The new rows form groups of their own, after the old ones."""
