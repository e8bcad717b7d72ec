"""The support code on which literal options are tried, as in `tjc.runtime`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from templates.runtime import row_numbers, text_pieces
else:
    from tjc.templates.runtime import row_numbers, text_pieces

__all__ = ["row_numbers", "text_pieces"]
