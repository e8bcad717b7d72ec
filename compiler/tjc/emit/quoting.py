"""The ways by which users' text enters generated code."""

import io
import re
import textwrap
import tokenize

COMMENT_LINES = 4


def quote(text: str) -> str:
    return repr(text)


def quote_by_line(text: str) -> str:
    """Adjacent literals, which Black puts on lines of their own if they are long."""
    return " ".join(map(quote, text.splitlines(keepends=True) or [""]))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def comment(text: str, width: int) -> list[str]:
    """Source text as comment lines; a long statement is cut short."""
    text = re.sub(
        r"""("{3}[\s\S]*?"{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|`[^`\n]*`)|#.*""",
        lambda found: " ".join((found[1] or "").split()),
        text[:2000],
    )
    text = re.sub(r"(?<=[^\s,({\[])[^\S\n]*\n\s*(?=[\w`])", ", ", text)
    text = re.sub(r"([(\[{])\s*\n\s*|,?\s*\n\s*([)\]}])", r"\1\2", text)
    lines = textwrap.wrap(
        printable(" ".join(text.split())),
        max(width, 40) - 2,
        subsequent_indent="    ",
        max_lines=COMMENT_LINES,
        placeholder=" ...",
        break_on_hyphens=False,
    )
    return [f"# {line}" for line in lines]


def docstring_line(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')


def indented_code(code: str) -> str:
    """Users' Python one level deeper, with the insides of its strings left alone."""
    inside: set[int] = set()
    opened: list[int] = []
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        name = tokenize.tok_name[token.type]
        if name.endswith("STRING_START"):
            opened.append(token.start[0])
        elif name == "STRING" or name.endswith("STRING_END"):
            first = token.start[0] if name == "STRING" else opened.pop()
            inside.update(range(first + 1, token.end[0] + 1))
    return "\n".join(
        line if number in inside or not line.strip() else f"    {line}"
        for number, line in enumerate(code.split("\n"), 1)
    )
