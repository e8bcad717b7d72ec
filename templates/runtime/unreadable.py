"""Stands for a value that a file holds, but that cannot be given as it is."""

from __future__ import annotations


class UnreadableCell:
    def __init__(self, text: str, reason: str) -> None:
        self.shown, self.reason = text, reason

    def __str__(self) -> str:
        return self.shown
