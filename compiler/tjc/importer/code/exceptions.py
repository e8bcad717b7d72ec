"""Java's exceptions, as the nearest of Python's."""

from collections.abc import Iterable

from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable
lazy from tjc.importer.java.translator import Translator

CAUGHT = "A `catch` takes Python's nearest exceptions, whose messages are not Java's."
# The first is the one to raise.
_NEAREST = {
    "Exception|Throwable|Error": ("Exception",),
    "RuntimeException": (
        "RuntimeError",
        "ValueError",
        "LookupError",
        "ArithmeticError",
        "TypeError",
        "AttributeError",
    ),
    "IllegalArgumentException|NumberFormatException|PatternSyntaxException": (
        "ValueError",
    ),
    "ParseException|DateTimeParseException|DateTimeException": ("ValueError",),
    "IllegalStateException": ("RuntimeError",),
    "UnsupportedOperationException": ("NotImplementedError",),
    "NullPointerException": ("TypeError", "AttributeError"),
    "ClassCastException": ("TypeError",),
    "ArithmeticException": ("ArithmeticError",),
    "ArrayIndexOutOfBoundsException": ("IndexError",),
    "IndexOutOfBoundsException|StringIndexOutOfBoundsException": ("IndexError",),
    "NoSuchElementException": ("StopIteration",),
    "IOException|UncheckedIOException|UnknownHostException": ("OSError",),
    "FileNotFoundException": (
        "FileNotFoundError",
        "PermissionError",
        "IsADirectoryError",
    ),
    "NoSuchFileException": ("FileNotFoundError",),
    "FileAlreadyExistsException": ("FileExistsError",),
    "SecurityException": ("PermissionError",),
    "InterruptedException": ("InterruptedError",),
    "UnsupportedEncodingException|NoSuchAlgorithmException": ("LookupError",),
}
_BY_NAME = {name: it for names, it in _NEAREST.items() for name in names.split("|")}
SUPERTYPES = {name: ["Exception", "Throwable"] for name in _BY_NAME}
METHODS = [
    *(
        Method(f"new {names}({listed})", None, f"{kinds[0]}({'a' * bool(listed)})")
        for names, kinds in _NEAREST.items()
        for listed in ("", "Object?", "String?, Throwable?")
    ),
    Method("Throwable.getMessage|getLocalizedMessage() -> String", None, "str(a)"),
    Method("Throwable.toString() -> String", None, "java.text(a)"),
    Method("Throwable.printStackTrace()", None, "java.print_trace(a)"),
]


def python_exceptions(t: Translator, caught: Iterable[str]) -> str:
    kinds: dict[str, None] = {}
    for name in caught:
        if name not in _BY_NAME:
            raise Untranslatable(f"a catch of {name}")
        kinds |= dict.fromkeys(_BY_NAME[name])
    t.differs(CAUGHT)
    return f"({', '.join(kinds)})" if len(kinds) > 1 else "".join(kinds)
