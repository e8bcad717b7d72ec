"""Syntax trees to the IR, or to diagnostics."""
