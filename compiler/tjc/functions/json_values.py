"""Functions that read and write JSON text."""

from tjc.functions.conversions import column_type, stored
from tjc.functions.declaration import Function, Misuse
from tjc.ir.expressions import Expr, Literal, OnNone, RuntimeType, Spelling, call
from tjc.ir.types import FLOAT, OBJECT, STR, Kind
from tjc.runtime import failure, json_path


def parsed_path(text: str) -> json_path.JsonPath:
    try:
        return json_path.JsonPath(text)
    except failure.BadValue as error:
        hint = "examples: address.city, $.orders[*], ../id, items[?(@.qty > 1)].sku"
        raise Misuse(str(error), hint) from None


def _json_value(text: Expr, path: Expr) -> Expr:
    if isinstance(path, Literal) and isinstance(path.value, str):
        parsed_path(path.value)
    return call(Spelling("json_value", fails=True), STR.or_none(), text, path)


def to_json(value: Expr) -> Expr:
    kind = value.type
    if kind.secret or (kind.item and kind.item.secret):
        raise Misuse(
            "a secret cannot be used here", "if it is meant, write reveal(...)"
        )
    if kind.pattern == "Float":
        value = call(Spelling("shortest_single"), FLOAT, value)
    elif kind.pattern and kind.temporal:
        written = RuntimeType(OBJECT.never_none(), kind.never_none())
        value = call(Spelling("a.text(b)"), STR, written, value)
    elif kind.numeric:
        value = stored(value, column_type(value))
    fails = kind.kind in (Kind.BYTES, Kind.OBJECT, Kind.DYNAMIC, Kind.LIST)
    return call(Spelling("to_json", fails=fails, on_none=OnNone.CALLED), STR, value)


FUNCTIONS = (
    Function(
        "json_value",
        {"text": STR, "path": STR},
        STR.or_none(),
        _json_value,
        "What a [JSONPath](json.md#paths) finds: a string's text, or else JSON; "
        "None for null or no match.",
    ),
    Function(
        "parse_json",
        {"text": STR},
        OBJECT,
        Spelling("parse_json", fails=True),
        "The value of JSON text. Written as JSON again, it is nested, not quoted.",
    ),
    *(
        Function(
            "json_to_xml",
            {"text": STR, **more},
            STR,
            Spelling("json_to_xml", fails=True),
            "The JSON as XML: a member is an element, repeated for an array. With no "
            "`root`, the JSON's only member is the root.",
        )
        for more in ({}, {"root": STR})
    ),
    Function(
        "to_json", {"x": OBJECT}, STR, to_json, "The value as JSON; None is `null`."
    ),
)
