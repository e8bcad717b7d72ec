"""Compiles data-integration jobs to standalone Python modules."""

# The compiler is loaded on first use, so that `tjc --help` is quick.
lazy from tjc.api import Compilation, CompileError, UsageError, check, compile, run
lazy from tjc.importer.run import import_project

__all__ = [
    "Compilation",
    "CompileError",
    "UsageError",
    "check",
    "compile",
    "import_project",
    "run",
]
