"""Pattern, Matcher and DecimalFormat."""

from tjc.importer.code.table_rows import python_only
from tjc.importer.java.methods_format import number_pattern
from tjc.importer.java.methods_regex import python_regex
from tjc.importer.java.spelling import spelt
from tjc.importer.values import Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

SUPERTYPES = {"DecimalFormat": ("NumberFormat",)}


def _compile(t: Translator, pattern: Value, *flags: Value) -> tree.Node:
    if isinstance(pattern.constant, str):
        python_regex(pattern.constant)
    return nodes.call(spelt("java.compile_pattern"), pattern, *flags)


def _number_format(t: Translator, pattern: Value) -> tree.Node:
    return spelt("java.DecimalFormat(a)", number_pattern(t, pattern))


METHODS = [
    *python_only(
        "Pattern",
        {
            "static .compile(String) -> Pattern; static .compile(String, int) -> Pattern": _compile,
            "static .CASE_INSENSITIVE -> int": "2",
            "static .MULTILINE -> int": "8",
            "static .DOTALL -> int": "32",
            ".matcher(String) -> Matcher": "java.Matcher(a, b)",
            ".split(String) -> String[]": "java.split_pieces(b, a.pattern)",
        },
    ),
    *python_only(
        "Matcher",
        {
            ".find() -> boolean": "a.find()",
            ".matches() -> boolean": "a.matches()",
            ".lookingAt() -> boolean": "a.looking_at()",
            ".group() -> String": "a.found()[0]",
            ".group(int) -> String?; .group(String) -> String?": "a.found()[b]",
            ".start() -> int": "a.found().start()",
            ".start(int) -> int": "a.found().start(b)",
            ".end() -> int": "a.found().end()",
            ".end(int) -> int": "a.found().end(b)",
            ".groupCount() -> int": "a.pattern.groups",
            ".replaceAll(String) -> String": "a.replace(b)",
            ".replaceFirst(String) -> String": "a.replace(b, 1)",
        },
    ),
    *python_only(
        "NumberFormat",
        {
            "new DecimalFormat(String)": _number_format,
            ".format(long) -> String; .format(double) -> String; .format(Number) -> String": "a.format(b)",
            ".setRoundingMode(RoundingMode)": "java.set_field(a, 'rounding', 'ROUND_' + b.upper())",
        },
    ),
]
