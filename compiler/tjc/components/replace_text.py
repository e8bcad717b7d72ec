"""tReplace."""

from dataclasses import replace

from tjc.analysis.declarations import entries_of
from tjc.analysis.site import named_options, option_value
from tjc.components.declaration import REQUIRED, Declaration, Input, Option
from tjc.components.reshape_steps import (
    ROWS_GIVEN,
    TEXT_COLUMN,
    Reshaping,
    flag,
    literal_text,
    text_column,
)
from tjc.functions import FUNCTIONS
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.functions.operators import comparison
from tjc.ir.expressions import Expr, If, Literal, Spelling, call
from tjc.ir.operators import MAIN
from tjc.ir.types import STR, Type
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_PARTS = (
    TEXT_COLUMN,
    Option("find", STR.or_none(), REQUIRED, "The text to look for."),
    Option("replace", STR.or_none(), REQUIRED, "The text to put there."),
    Option("match", STR, "part", "", choices=("part", "word", "field")),
    flag("ignore_case", ""),
    flag("regex", ""),
)


class _Rule:
    def __init__(self, site: Site, record: tree.Record) -> None:
        self.site = site
        given = [
            tree.Argument(it.span, it.name, it.value or it.name)
            for it in entries_of(record, "option", site.report)
        ]
        owner = tree.Name(record.span, "a rule")
        self.nodes = named_options(given, _PARTS, owner, site.report)
        self.column = text_column(site, self.nodes.get("column"))
        values = {
            it.name: option_value(it, self.nodes[it.name], site.scope)
            for it in _PARTS
            if it.name in self.nodes and isinstance(it.type, Type)
        }
        self.find = values.pop("find", literal(None))
        self.new = values.pop("replace", literal(None))
        # Those that depart from the defaults.
        self.settings = {
            name: value.value
            for name, value in values.items()
            if isinstance(value, Literal) and value.value not in (False, "part")
        }

    def applied(self, text: Expr) -> Expr:
        find, new, is_whole = self.find, self.new, self.settings.get("match") == "field"
        may_be_none = new.type.optional and is_whole
        is_none = [isinstance(it, Literal) and it.value is None for it in (find, new)]
        if any(is_none) and not is_whole:
            raise Misuse("None is no part of a text", 'add `match = "field"`')
        if is_whole and (is_none[0] or len(self.settings) == 1):
            stays_none = text.type.optional and not is_none[0]
            kind = STR.or_none(may_be_none or stays_none)
            return If(kind, (comparison("==", text, find), new, text))
        if literal_text(find) == "" and not is_whole:
            raise Misuse("the text to find is empty", 'add `match = "field"`')
        # This also checks a literal pattern, and its replacement.
        function = "regex_replace" if "regex" in self.settings else ".replace"
        plain = FUNCTIONS[function][0].apply([text, find, new])
        is_plain = self.settings.keys() <= {"regex"} and not new.type.optional
        if is_plain and literal_text(find):
            return plain
        keywords = "".join(f", {key}={it!r}" for key, it in self.settings.items())
        spelling = Spelling(
            f"replace_by_rule(a, b, c{keywords})", fails=True, takes_none=(1, 2)
        )
        return call(spelling, STR.or_none(may_be_none), text, find, new)


def _replace(site: Site) -> None:
    reshaping = Reshaping(site)
    for node in site.items("rules"):
        if not isinstance(node, tree.Record):
            hint = 'write `{column = row.city, find = "St", replace = "Saint"}`'
            site.report.error(node.span, "expected a rule", hint)
            continue
        errors = site.report.errors
        rule = _Rule(site, node)
        if site.report.errors > errors or not rule.column.name:
            continue
        column, text = reshaping.columns[rule.column.name]
        try:
            value = reshaping.let(column.name, rule.applied(text))
        except Misuse as misuse:
            site.report.error(node.span, str(misuse), misuse.hint)
            continue
        kind = STR.or_none(value.type.optional)
        reshaping.columns[column.name] = replace(column, type=kind), value
    reshaping.lower()


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tReplace",
        "Replaces text in columns, rule by rule. A rule has `column`, `find` and "
        '`replace`, and may add `match` (`"part"`, the default, `"word"` or `"field"`), '
        "`ignore_case = True` and `regex = True`.",
        _replace,
        Input.REQUIRED,
        options=(
            Option(
                "rules",
                "list of rules",
                REQUIRED,
                'As in `[{column = row.city, find = "St", replace = "Saint"}]`.',
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
)
