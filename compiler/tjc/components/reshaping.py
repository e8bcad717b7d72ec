"""The components that change the columns of rows, or their number."""

from tjc.components import (
    compliance,
    convert_type,
    filter_columns,
    normalize,
    numbered_rows,
    replace_text,
    text_fields,
)
from tjc.components.declaration import Declaration

COMPONENTS: tuple[Declaration, ...] = (
    *filter_columns.COMPONENTS,
    *convert_type.COMPONENTS,
    *compliance.COMPONENTS,
    *replace_text.COMPONENTS,
    *text_fields.COMPONENTS,
    *normalize.COMPONENTS,
    *numbered_rows.COMPONENTS,
)
