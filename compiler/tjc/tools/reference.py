"""The reference pages, written from the declarations that the checker reads."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from tjc.components import FAMILIES, REPLACED
from tjc.components.declaration import (
    COMMON_OPTIONS,
    ERROR_MESSAGE,
    JOB_SETTINGS,
    REQUIRED,
    Declaration,
    Option,
    Variable,
)
from tjc.functions import FUNCTIONS
from tjc.functions.dates import PARTS
from tjc.functions.declaration import Function
from tjc.functions.general import MORE
from tjc.ir.operators import MAIN
from tjc.ir.types import Type
from tjc.runtime import date_languages, date_patterns

_NOTICE = "<!-- Written by `make generated` from the declarations. Do not edit. -->"
_SAMPLE_MOMENT = "2025-03-07T16:05:09.012345"


def pages() -> dict[str, str]:
    """Each page's Markdown, by its file name."""
    return {
        "components.md": _page("Components", _components()),
        "functions.md": _page("Functions", _functions()),
    }


def _page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", _NOTICE, *blocks]) + "\n"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (heads, ["---"] * len(heads), *rows)
    )


def _components() -> Iterator[str]:
    yield _table(
        ("Family", "Components"),
        (
            (family, ", ".join(f"[{it.name}](#{it.name.lower()})" for it in members))
            for family, members in FAMILIES.items()
        ),
    )
    yield (
        "An option is an expression unless its type says otherwise. The variable "
        "`NB_LINE` of a component called `orders` is read as `orders.NB_LINE`. Besides "
        "its own, every component has the [trigger ports](language.md#links), and:"
    )
    yield _variables([ERROR_MESSAGE])
    for family, members in FAMILIES.items():
        yield f"## {family}"
        for member in members:
            yield from component_blocks(member)
    yield "## Common options"
    yield (
        "Every component takes these, unless it has its own option of the same name. "
        "All but `skip_bad_rows` and `stats` go on the component that starts a flow or a loop. "
        "[Orchestration](orchestration.md#retries-and-timeouts) has their rules."
    )
    yield _options(COMMON_OPTIONS)
    yield "## Job settings"
    yield 'Written after the job\'s name, as in `job Load(engine="polars") { ... }`.'
    yield _options(JOB_SETTINGS)
    yield "## Replaced components"
    yield _table(
        ("In Talend", "Here"), ((f"`{name}`", how) for name, how in REPLACED.items())
    )


def component_blocks(component: Declaration) -> Iterator[str]:
    yield f"### {component.name}"
    yield component.doc
    ports = ", ".join(map(_port, (*component.ports, *component.controls)))
    yield f"It {component.input.value}." + (f" Ports: {ports}." if ports else "")
    if component.options:
        yield _options(component.options)
    if component.variables:
        yield _variables(component.variables)


def _port(name: str) -> str:
    if name == MAIN:
        return "main"
    return f"`.{name}`" if name.isidentifier() else name


def _options(options: Iterable[Option]) -> str:
    return _table(
        ("Option", "Type", "Default", "Meaning"),
        (
            (f"`{it.name}`", accepted_values(it), default_value(it), it.doc)
            for it in options
        ),
    )


def accepted_values(option: Option) -> str:
    if option.choices:
        return ", ".join(f"`{spelt(choice)}`" for choice in option.choices)
    if not isinstance(option.type, Type):
        return option.type
    kind = "`str` or `secret`" if option.type.secret else f"`{option.type}`"
    return f"{kind}, a literal" if option.fixed else kind


def default_value(option: Option) -> str:
    if option.default is REQUIRED:
        return "required"
    return "" if option.default is None else f"`{spelt(option.default)}`"


def spelt(value: object) -> str:
    return str(value) if isinstance(value, bool) else json.dumps(value)


def _variables(variables: Iterable[Variable]) -> str:
    return _table(
        ("Variable", "Type", "Meaning"),
        ((f"`{it.name}`", f"`{it.type}`", it.doc) for it in variables),
    )


def _functions() -> Iterator[str]:
    yield (
        "Given `None`, a function gives `None`, unless its row says otherwise. An "
        "`object` parameter takes any type. [The language](language.md#expressions) has "
        "the operators, and [tAggregateRow](components.md#taggregaterow) the aggregates."
    )
    for title, are_methods in (("Plain functions", False), ("Methods", True)):
        yield f"## {title}"
        yield _table(
            ("Signatures", "Meaning"),
            (
                _function(overloads)
                for name, overloads in FUNCTIONS.items()
                if name.startswith(".") == are_methods
            ),
        )
    yield "## Parts of a date"
    yield "Each is an `int`, read as in `row.day.year`."
    yield _table(
        ("Type", "Parts"),
        (
            (f"`{kind.name.lower()}`", ", ".join(f"`{part}`" for part in parts))
            for kind, parts in PARTS.items()
        ),
    )
    yield "## Date patterns"
    yield (
        "The fields are Java's, and are read strictly: `dd` needs two digits, and `d` "
        "takes one or two. Letters that stand for themselves go in single quotes, as in "
        "`yyyy-MM-dd'T'HH:mm`. Names are English, unless a `language` is given: "
        f"en, {', '.join(date_languages.CALENDAR_NAMES)}. `yy` is "
        "read as a year from 80 years ago to 19 ahead. Likely slips, such as "
        "`YYYY`, or `mm` for the month, are errors."
    )
    moment = datetime.fromisoformat(_SAMPLE_MOMENT)
    yield _table(
        ("Field", f"For {_SAMPLE_MOMENT}"),
        (
            (f"`{field}`", write(moment))
            for field, (_, write) in date_patterns.PATTERN_FIELDS.items()
        ),
    )
    yield (
        "After `java:`, as in `java:dd/MM/YYYY hh:mm Z`, a pattern means just what it "
        "does to Java's SimpleDateFormat in the US, and no slip is refused. It has all "
        "of Java's letters: `S` counts milliseconds, `Y` is the week's year, and `z`, "
        "`Z` and `X` are the local zone, to which a time that is read is converted. A "
        "number is read with or without its leading zeros, and a last `...` lets any "
        "text follow. An impossible date is still an error, and so is reading by `Y`, "
        "`w` or `W`."
    )


def _function(overloads: Sequence[Function]) -> tuple[str, str]:
    return "<br>".join(f"`{signature(it)}`" for it in overloads), meaning(overloads)


def signature(function: Function) -> str:
    return str(function).replace(f"{MORE}: {function.parameters.get(MORE)}", MORE)


def meaning(overloads: Sequence[Function]) -> str:
    return " ".join(dict.fromkeys(it.doc for it in overloads if it.doc))
