"""Text to syntax trees, and back."""

from pathlib import Path

lazy from tjc.syntax import formatter  # Compiling has no use for it.


def format_source(text: str, path: str | Path = "<text>") -> str:
    """The text in the one style. Raises `tjc.CompileError` if it has syntax errors."""
    return formatter.format_source(text, Path(path))
