"""The support code that the checker uses too, so that the two cannot disagree."""

from typing import TYPE_CHECKING

# Installed, `templates` lies inside this package; mypy sees it as in the checkout.
if TYPE_CHECKING:
    from templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_file,
        delimited_writer,
        failure,
    )
else:
    from tjc.templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_file,
        delimited_writer,
        failure,
    )

__all__ = [
    "date_patterns",
    "dates",
    "decimals",
    "delimited_file",
    "delimited_writer",
    "failure",
]
