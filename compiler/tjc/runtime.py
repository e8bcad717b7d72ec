"""The support code that the checker uses too, so that the two cannot disagree."""

from typing import TYPE_CHECKING

# Installed, `templates` lies inside this package; mypy sees it as in the checkout.
if TYPE_CHECKING:
    from templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_dialects,
        delimited_writer,
        failure,
        headers,
    )
else:
    from tjc.templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_dialects,
        delimited_writer,
        failure,
        headers,
    )

__all__ = [
    "date_patterns",
    "dates",
    "decimals",
    "delimited_dialects",
    "delimited_writer",
    "failure",
    "headers",
]
