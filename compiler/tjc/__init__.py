"""Compiles data-integration jobs to standalone Python modules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tjc.api import Compilation, CompileError, UsageError, check, compile, run
    from tjc.importer.run import import_project

__all__ = [
    "Compilation",
    "CompileError",
    "UsageError",
    "check",
    "compile",
    "import_project",
    "run",
]


def __getattr__(name: str) -> Any:
    """The compiler is loaded on first use, so that `tjc --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'tjc' has no attribute {name!r}")
    return getattr(
        import_module("tjc.importer.run" if name == "import_project" else "tjc.api"),
        name,
    )
