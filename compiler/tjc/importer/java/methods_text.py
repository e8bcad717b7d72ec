"""Methods of String and Object."""

from tjc.importer.java.table import Method

METHODS = [
    Method("String.length() -> int; Array<E>.length -> int", "len(a)"),
    Method("Array<E>.get(int) -> E", "a[b]"),
    Method("String.equals(Object?) -> boolean", "a == b"),
    Method("String.toUpperCase() -> String", "a.upper()"),
]
