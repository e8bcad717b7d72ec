"""Which held values may go to disk past the memory budget."""

from collections.abc import Iterable

from tjc.emit.quoting import quote
from tjc.ir.types import Kind, Type


def can_spill(types: Iterable[Type]) -> bool:
    """An object may not survive pickling, or may be equal only to itself."""
    return all(
        it.kind is not Kind.OBJECT and (not it.item or can_spill([it.item]))
        for it in types
    )


def holder(kind: str, component: str, *arguments: str) -> str:
    return f"{kind}({', '.join(['flow', quote(component), *arguments])})"
