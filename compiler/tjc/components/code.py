"""Components that run Python."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tjc.components.declaration import (
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    Option,
    counter,
)
from tjc.ir.operators import MAIN, Script

if TYPE_CHECKING:
    from tjc.analysis.site import Site


def _row_code(site: "Site") -> None:
    schema = site.schema() if "schema" in site.nodes else site.source.schema
    code = site.code({"row": site.source.schema, "out": schema})
    site.add(Script(site.name, site.name, site.source, code, schema), schema)


_CODE = Option(
    "code", "Python", REQUIRED, "Dedented; in triple quotes, taken verbatim."
)

COMPONENTS = (
    Declaration(
        "tPython",
        "Runs Python code once.",
        lambda site: site.act(site.code({})),
        options=(_CODE,),
    ),
    Declaration(
        "tPythonRow",
        "Runs Python code for each row. It reads `row` and sets `out`, which starts as "
        "a copy, and is checked against the schema afterwards.",
        _row_code,
        Input.REQUIRED,
        options=(
            _CODE,
            replace(SCHEMA, default=None, doc="Of `out`; if not given, the input's."),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows."),),
    ),
)
