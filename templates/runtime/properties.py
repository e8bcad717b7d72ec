"""Java's .properties files, and .ini files. No message shows a value: it may be secret."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .line_files import LineReader
from .table_reader import Block

PROPERTY = r"(?s)((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?[ \t\f]*(.*)"
PROPERTY_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


class SettingsReader(LineReader):
    """Gives each key once, with its last value."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, keep_empty=True, **options)

    def settings(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each line's number, with its key, its value and perhaps its section."""
        raise NotImplementedError

    def each_line(self) -> Iterator[tuple[str, int]]:
        for lines, numbers in self.file.numbered_lines():
            yield from zip(lines, numbers)

    def blocks(self) -> Iterator[Block]:
        found: dict[Any, tuple[int, tuple[str, ...]]] = {}
        for number, row in self.settings():
            key = row[0], row[2:]
            if earlier := found.pop(key, None):
                message = f"{row[0]} replaces its value from line {earlier[0]}"
                self.flow.run.log(
                    "warn", f"{self.place(number)}: {message}", self.component
                )
            found[key] = number, row
        if found:
            numbers, rows = zip(*found.values())
            yield list(zip(*rows)), numbers, []


class PropertiesReader(SettingsReader):
    def settings(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        lines = self.each_line()
        for line, number in lines:
            parts = [line.lstrip(" \t\f")]
            if parts[0][:1] in ("", "#", "!"):
                continue
            if re.fullmatch(r"\[[^=:]*\]\s*", parts[0]):
                raise self.file.failure(
                    'this starts a section; say format="ini"', number
                )
            while (len(parts[-1]) - len(parts[-1].rstrip("\\"))) % 2:
                parts[-1:] = parts[-1][:-1], next(lines, ("", 0))[0].lstrip(" \t\f")
            if text := "".join(parts):
                pair = re.findall(PROPERTY, text)[0]
                try:
                    yield number, tuple(map(unescaped_property, pair))
                except ValueError:
                    message = r"\u needs four hex digits of a character; write \ as \\"
                    raise self.file.failure(message, number) from None


def unescaped_property(text: str) -> str:
    def meant(match: re.Match[str]) -> str:
        code = match[1]
        return (
            chr(int(code[1:], 16))
            if code[0] == "u"
            else PROPERTY_ESCAPES.get(code, code)
        )

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", meant, text)
    # Java writes a character beyond U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


class IniReader(SettingsReader):
    def __init__(
        self,
        *arguments: Any,
        section: str | None = None,
        inline_comments: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.section, self.inline_comments = section, inline_comments

    def ini_value(self, text: str, number: int) -> str:
        if quoted := re.fullmatch(
            r"""\s*(?:"([^"]*)"|'([^']*)')(?:\s+[#;].*)?""", text
        ):
            return quoted[1] or quoted[2] or ""
        comment = re.search(r"\s[#;]", text)
        if comment and self.inline_comments is None:
            raise self.file.failure(
                "the # or ; here may start a comment; put the value in quotes, "
                "or say inline_comments=True or False",
                number,
            )
        return (
            text[: comment.start()] if comment and self.inline_comments else text
        ).strip()

    def settings(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        sections = [""]
        for line, number in self.each_line():
            line = line.strip()
            if line[:1] in ("", "#", ";"):
                continue
            if heading := re.fullmatch(r"\[([^\]]*)\]\s*(?:[#;].*)?", line):
                sections.append(heading[1].strip())
                continue
            pair = re.split("[=:]", line, maxsplit=1)
            if len(pair) != 2 or not pair[0]:
                raise self.file.failure("expected KEY=VALUE or [SECTION]", number)
            if self.section in (None, sections[-1]):
                row = pair[0].strip(), self.ini_value(pair[1], number), sections[-1]
                yield number, row[: len(self.columns)]
        if self.section is not None and self.section not in sections:
            known = ", ".join(dict.fromkeys(sections[1:])) or "none"
            raise self.file.failure(f"it has no section {self.section}; it has {known}")
