"""Builders of text, digests and encodings."""

from tjc.importer.code.library_system import as_text
from tjc.importer.code.table_rows import python_only
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Spelling
from tjc.importer.values import Value
from tjc.syntax import nodes
lazy from tjc.importer.java.translator import Translator

SUPERTYPES = {"StringBuffer": ["StringBuilder"], "StringBuilder": ["StringBuffer"]}


def _adding(method: str) -> Spelling:
    def spell(t: Translator, builder: Value, *given: Value) -> Value:
        node = nodes.method(builder, method, *given[:-1], as_text(given[-1]))
        return Value(node, builder.type)

    return spell


METHODS = [
    *python_only(
        "Normalizer",
        {
            **{
                f"static Form.{it} -> Form": repr(it)
                for it in ("NFC", "NFD", "NFKC", "NFKD")
            },
            "static .Form -> Form": "None",
            "static .normalize(String, Form) -> String": "java.normalize(b, a)",
        },
    ),
    *python_only(
        "Character",
        {
            "static .digit(char, int) -> int": "java.digit_value(a, b)",
            "static .getNumericValue(char) -> int": "java.digit_value(a, 36)",
            "String.codePointAt(int) -> int": "ord(a[b])",
            "new BigDecimal(double, MathContext)": lambda t, number, context: t.invoke(
                Value(spelt("Decimal(a)", number), "BigDecimal"), "round", [context]
            ),
        },
    ),
    *python_only(
        "BigInteger",
        {
            "new(int, byte[])": "a * int.from_bytes(b, 'big')",
            "new(String)": "int(a)",
            "new(String, int)": "int(a, b)",
            "static .valueOf(long) -> BigInteger": "a",
            ".toString(int) -> String": "format(a, {2: 'b', 8: 'o', 10: 'd', 16: 'x'}[b])",
        },
    ),
    *python_only(
        "StringBuilder|StringBuffer",
        {
            "new(); new(int)": "java.StringBuilder()",
            "new(String)": "java.StringBuilder(a)",
        },
    ),
    *python_only(
        "StringBuilder",
        {
            ".append(Object?)": _adding("append"),
            ".insert(int, Object?)": _adding("insert"),
            ".toString() -> String": "str(a)",
            ".length() -> int": "len(a)",
            ".charAt(int) -> char": "str(a)[b]",
            ".indexOf(String) -> int": "str(a).find(b)",
            ".lastIndexOf(String) -> int": "str(a).rfind(b)",
            ".substring(int); .substring(int, int)": lambda t, it, *bounds: t.invoke(
                as_text(it), "substring", bounds
            ),
            ".reverse() -> StringBuilder": "a.reverse()",
            ".setLength(int)": "a.set_length(b)",
            ".replace(int, int, String) -> StringBuilder": "a.replace(b, c, d)",
            ".delete(int, int) -> StringBuilder": "a.replace(b, c, '')",
            ".deleteCharAt(int) -> StringBuilder": "a.replace_one(b, '')",
            ".setCharAt(int, char)": "a.replace_one(b, c)",
        },
    ),
    *python_only(
        "String",
        {
            ".toCharArray() -> char[]": "list(a)",
            "new(char[]); static .valueOf|copyValueOf(char[]) -> String": "''.join(a)",
            "new(char[], int, int)": "''.join(a[b:b + c])",
            "new(StringBuilder)": "str(a)",
            "static .join(CharSequence, Iterable) -> String; static .join(CharSequence, String[]) -> String": "a.join(map(java.text, b))",
        },
    ),
    *python_only(
        "StringTokenizer",
        {
            "new(String)": r"java.tokens(a, ' \t\n\r\f')",
            "new(String, String)": "java.tokens(a, b)",
            ".hasMoreTokens|hasMoreElements() -> boolean": "len(a) > 0",
            ".countTokens() -> int": "len(a)",
            ".nextToken|nextElement() -> String": "a.popleft()",
        },
    ),
    *python_only(
        "MessageDigest",
        {
            "static .getInstance(String) -> MessageDigest": "java.MessageDigest(a)",
            ".update(byte[])": "a.update(b)",
            ".update(byte[], int, int)": "a.update(b[c:c + d])",
            ".digest() -> byte[]": "a.digest()",
            ".digest(byte[]) -> byte[]": "a.digest(b)",
            ".reset()": "a.reset()",
            "static DatatypeConverter.printHexBinary(byte[]) -> String": "a.hex().upper()",
        },
    ),
    *python_only(
        "Base64",
        {
            "static .getEncoder|getDecoder() -> Encoder": "java.Base64()",
            "static .getUrlEncoder|getUrlDecoder() -> Encoder": "java.Base64(b'-_')",
            "Encoder.encodeToString(byte[]) -> String": "a.encode(b).decode()",
            "Encoder.encode(byte[]) -> byte[]": "a.encode(b)",
            "Encoder.decode(String) -> byte[]": "a.decode(b.encode())",
            "Encoder.decode(byte[]) -> byte[]": "a.decode(b)",
            "static URLEncoder.encode(String, String) -> String; static URLEncoder.encode(String, Charset) -> String": "java.url_encoded(a, b)",
            "static URLDecoder.decode(String, String) -> String; static URLDecoder.decode(String, Charset) -> String": "java.url_decoded(a, b)",
        },
    ),
]
