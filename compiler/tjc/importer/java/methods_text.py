"""Methods of String, Character and Object."""

import re
import string

from tjc.importer.java import java_types, notes, texts
from tjc.importer.java.java_types import boxed
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator


def is_empty(t: Translator, text: Value) -> tree.Node:
    """Our checker warns of `== ""` on what may be None."""
    return spelt("len(a) == 0" if text.optional and not t.python else "a == ''", text)


def _array_length(t: Translator, array: Value) -> tree.Node:
    if array.is_object:
        raise Untranslatable("the length of an array that is kept as an object")
    return spelt("len(a)", array)


def equals(t: Translator, first: Value, second: Value) -> tree.Node:
    kinds = boxed(first.type), boxed(second.type)
    if "null" in kinds or not t.table.related(*kinds):
        return nodes.node(False)
    if first.constant is not None:
        first, second = second, first
    if second.constant == "" and first.type == "String":
        return is_empty(t, first)
    if kinds == ("BigDecimal", "BigDecimal"):
        return t.spell("a == b and scale(a) == scale(b)", first, second)
    return nodes.compare(first, "==", second)


def _same_but_for_case(t: Translator, *pair: Value) -> tree.Node:
    def lowered(value: Value, may_be_null: bool) -> object:
        if isinstance(value.constant, str):
            return value.constant.lower()
        is_guarded = t.python and value.optional and may_be_null
        return t.spell("(a and a.lower())" if is_guarded else "a.lower()", value)

    if pair[1].constant == "":
        return is_empty(t, pair[0])
    return nodes.compare(lowered(pair[0], False), "==", lowered(pair[1], True))


def to_string(t: Translator, value: Value) -> Value:
    return texts.printed(value, t.python)


def _value_of(t: Translator, value: Value) -> Value:
    if value.type == "char[]":
        return Value(spelt("''.join(a)", value), "String")
    return texts.text_of(value, t.python)


def _concat(t: Translator, first: Value, second: Value) -> tree.Node:
    if t.python:
        return nodes.binary(first, "+", second)
    return texts.f_string([first.node, second.node])


def _find_from(t: Translator, text: Value, part: Value, start: Value) -> tree.Node:
    """Java takes a negative position as 0, where Python counts from the end."""
    is_natural = isinstance(start.constant, int) and start.constant >= 0
    template = "a.find(b, c)" if is_natural else "a.find(b, max(c, 0))"
    return spelt(template, text, part, start)


def _item(t: Translator, items: Value, at: Value) -> Value:
    kind = java_types.type_arguments(items.type)[0]
    if t.python:
        is_piece = kind == "String" and python_text(items.node).startswith(
            "java.split_p"
        )
        optional = kind not in java_types.BOXES and not is_piece
        return Value(nodes.index(items.node, at), kind, optional)
    t.differs(notes.INDEX)
    match items.node:
        case tree.Call(callee=tree.Name(text="split_pieces"), arguments=[text, by]):
            mark = plain_text(getattr(by.value, "value", None))
            if mark and isinstance(at.constant, int):
                return Value(spelt("a.split(b)[c]", text.value, mark, at), kind)
    return Value(nodes.index(items.node, at), kind)


def plain_text(pattern: object) -> str | None:
    """The one text that a regular expression matches, if it is that simple."""
    shape = r"(?:[^\\^$.|?*+()\[\]{}]|\\[^\w]|\\[tnr])+"
    if not isinstance(pattern, str) or not re.fullmatch(shape, pattern):
        return None
    controls = {"t": "\t", "n": "\n", "r": "\r"}
    return re.sub(r"(?s)\\(.)", lambda it: controls.get(it[1], it[1]), pattern)


def _join(t: Translator, separator: Value, *values: Value) -> tree.Node:
    return spelt("a.join(b)", separator, [texts.text_of(it, t.python) for it in values])


def _property(t: Translator, key: Value, default: Value | None = None) -> Value:
    spellings = _PROPERTIES.get(str(key.constant))
    if not spellings:
        raise Untranslatable("a system property of Java's")
    return Value(t.spell(spellings[-t.python]), "String")


_DIGITS = repr(string.digits + string.ascii_lowercase)
_PROPERTIES = {
    "user.home": ("home_folder()", "os.path.expanduser('~')"),
    "user.dir": ("working_folder()", "os.getcwd()"),
    "user.name": ("user_name()", "java.login_name()"),
    "java.io.tmpdir": ("temp_folder()",),
    "os.name": ("os_name()", "os.uname().sysname"),
    "file.separator": ("'/'",),
    "path.separator": ("':'",),
    "line.separator": (r"'\n'",),
    "file.encoding": ("'UTF-8'",),
}

METHODS = [
    Method("Object.toString() -> String", to_string),
    Method("Object.equals(Object?) -> boolean", equals),
    Method("static Objects.equals(Object?, Object?) -> boolean", "a == b"),
    Method("static Objects.isNull(Object?) -> boolean", "a is None"),
    Method("static Objects.nonNull(Object?) -> boolean", "a is not None"),
    Method(
        "static String.valueOf(Object?) -> String;"
        "static Objects.toString(Object?) -> String",
        _value_of,
    ),
    Method(
        "static Objects.toString(Object?, String) -> String",
        lambda t, value, default: t.spell(
            "c if a is None else b", value, texts.printed(value, t.python), default
        ),
    ),
    Method("new String()", "''"),
    Method("new String(String); String.intern() -> String", "a"),
    Method("new String(char[])", None, "''.join(a)"),
    Method("new String(byte[])", "a.decode()"),
    Method("String.getBytes() -> byte[]", "a.encode()"),
    Method("String.toCharArray() -> char[]", None, "list(a)"),
    Method("CharSequence.length() -> int", "len(a)"),
    Method("Array<E>.length -> int", _array_length),
    Method("Array<E>.get(int) -> E", _item),
    Method("String.isEmpty() -> boolean", is_empty),
    Method("String.isBlank() -> boolean", "not strip_blanks(a)"),
    Method("String.equalsIgnoreCase(String?) -> boolean", _same_but_for_case),
    Method("String.contentEquals(String) -> boolean", "a == b"),
    Method(
        "String.compareTo(String) -> int; Character.compareTo(char) -> int",
        "text_difference(a, b)",
        orders=True,
    ),
    Method(
        "String.compareToIgnoreCase(String) -> int",
        "text_difference(a.lower(), b.lower())",
    ),
    Method(
        "String.toUpperCase() -> String; String.toUpperCase(Locale) -> String",
        "a.upper()",
    ),
    Method(
        "String.toLowerCase() -> String; String.toLowerCase(Locale) -> String",
        "a.lower()",
    ),
    Method("String.trim() -> String", "trim(a)"),
    Method("String.strip() -> String", "strip_blanks(a)"),
    Method("String.substring(int) -> String", "substring(a, b)"),
    Method("String.substring|subSequence(int, int) -> String", "substring(a, b, c)"),
    Method(
        "String.charAt(int) -> char",
        lambda t, text, at: (
            t.spell("substring(a, b, b + 1)", text, at)
            if at.constant is None
            else t.spell("substring(a, b, c)", text, at, at.constant + 1)
        ),
    ),
    Method("String.contains(String) -> boolean", "b in a"),
    Method("String.startsWith(String) -> boolean", "a.startswith(b)"),
    Method("String.startsWith(String, int) -> boolean", "c >= 0 and a.find(b, c) == c"),
    Method("String.endsWith(String) -> boolean", "a.endswith(b)"),
    Method("String.indexOf(String) -> int; String.indexOf(char) -> int", "a.find(b)"),
    Method(
        "String.indexOf(String, int) -> int; String.indexOf(char, int) -> int",
        _find_from,
    ),
    Method(
        "String.lastIndexOf(String) -> int; String.lastIndexOf(char) -> int",
        "a.rfind(b)",
    ),
    Method(
        "String.lastIndexOf(String, int) -> int; String.lastIndexOf(char, int) -> int",
        "a[: max(c + len(b), 0)].rfind(b)",
    ),
    Method(
        "String.replace(String, String) -> String; String.replace(char, char) -> String",
        "a.replace(b, c)",
    ),
    Method("String.concat(String) -> String", _concat),
    Method("String.repeat(int) -> String", "a * b"),
    Method("static String.join(String, String?...) -> String", _join),
    Method("static String.join(String, String[]) -> String", "a.join(b)"),
    Method("static Locale.US|ENGLISH|UK|ROOT -> Locale", "'en'"),
    Method("static Character.isDigit(char) -> boolean", "a.isdecimal()"),
    Method(
        "static Character.digit(char, int) -> int", f"{_DIGITS}[:b].find(a.lower())"
    ),
    Method(
        "static Character.getNumericValue(char) -> int", f"{_DIGITS}.find(a.lower())"
    ),
    Method("static Character.isLetter(char) -> boolean", "a.isalpha()"),
    Method(
        "static Character.isLetterOrDigit(char) -> boolean",
        "a.isalpha() or a.isdecimal()",
    ),
    Method("static Character.isUpperCase(char) -> boolean", "a.isupper()"),
    Method("static Character.isLowerCase(char) -> boolean", "a.islower()"),
    Method("static Character.isWhitespace(char) -> boolean", "not strip_blanks(a)"),
    Method(
        "static Character.toUpperCase(char) -> char",
        "a.upper() if len(a.upper()) == 1 else a",
    ),
    Method("static Character.toLowerCase(char) -> char", "a.lower()[:1]"),
    Method("static Character.toString(char) -> String", "a"),
    Method("static Character.valueOf(char) -> Character; new Character(char)", "a"),
    Method("Character.charValue() -> char; Boolean.booleanValue() -> boolean", "a"),
    Method(
        "static Boolean.parseBoolean|valueOf(String?) -> boolean; new Boolean(String?)",
        "a.lower() == 'true'",
        "str(a).lower() == 'true'",
    ),
    Method("static Boolean.valueOf(boolean) -> Boolean; new Boolean(boolean)", "a"),
    Method("static Boolean.toString(boolean) -> String", to_string),
    Method("static Boolean.TRUE -> Boolean", "True"),
    Method("static Boolean.FALSE -> Boolean", "False"),
    Method(
        "static System.getProperty(String) -> String;"
        "static System.getProperty(String, String?) -> String",
        _property,
    ),
    Method("static System.getenv(String) -> String?", "getenv(a)", "os.getenv(a)"),
    Method("static System.lineSeparator() -> String", r"'\n'"),
    Method("static File.separator -> String; static File.separatorChar -> char", "'/'"),
    Method("static UUID.randomUUID() -> UUID", "uuid()", "java.random_uuid()"),
    # Python has real objects for these.
    Method("new File(String)", "a", None),
    Method("File.exists() -> boolean", "file_exists(a)", None),
    Method("File.length() -> long", "file_size(a)", None),
    Method("File.getName() -> String", "file_name(a.rstrip('/'))", None),
    Method("static Arrays.asList(String...) -> List<String>", "a", None),
    Method("List<E>.contains(String?) -> boolean", "b in a", None),
]
