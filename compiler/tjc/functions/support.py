"""The support code with which literal arguments are checked, as in `tjc.runtime`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from templates.runtime import (
        date_functions,
        date_languages,
        number_functions,
        regex_functions,
        text_functions,
    )
else:
    from tjc.templates.runtime import (
        date_functions,
        date_languages,
        number_functions,
        regex_functions,
        text_functions,
    )

__all__ = [
    "date_functions",
    "date_languages",
    "number_functions",
    "regex_functions",
    "text_functions",
]
