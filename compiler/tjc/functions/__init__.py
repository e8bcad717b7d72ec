"""The functions and operators of expressions: their types, and their spellings."""

from tjc.functions import (
    attempts,
    calendars,
    dates,
    general,
    java_numbers,
    java_texts,
    json_values,
    mathematics,
    numbers,
    paths,
    regex,
    samples,
    talend_texts,
    text,
    text_tools,
)
from tjc.functions.declaration import Function

# In the order of the reference. Of one name's signatures, the first that fits is taken.
_FAMILIES = (
    general,
    numbers,
    mathematics,
    attempts,
    text,
    text_tools,
    regex,
    dates,
    calendars,
    paths,
    json_values,
    samples,
    java_numbers,
    java_texts,
    talend_texts,
)
FUNCTIONS: dict[str, list[Function]] = {}
for _family in _FAMILIES:
    for _function in _family.FUNCTIONS:
        FUNCTIONS.setdefault(_function.name, []).append(_function)
