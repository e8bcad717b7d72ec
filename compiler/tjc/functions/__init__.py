"""The functions and operators of expressions: their types, and their spellings."""

from tjc.functions import dates, general, numbers, text
from tjc.functions.declaration import Function

FUNCTIONS: dict[str, list[Function]] = {}
for _family in (general, numbers, text, dates):
    for _function in _family.FUNCTIONS:
        FUNCTIONS.setdefault(_function.name, []).append(_function)
