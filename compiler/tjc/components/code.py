"""Components that run Python."""

from dataclasses import replace

from tjc.analysis.python_code import NO_CODE, check_flex, check_generator
from tjc.analysis.row_code import script_of
from tjc.components.declaration import (
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.components.formats import add_raw_rejects
from tjc.ir.actions import PythonCode
from tjc.ir.operators import MAIN, REJECT, Generate
from tjc.ir.types import Schema
lazy from tjc.analysis.site import Site


def _add_script(site: Site, code: PythonCode, schema: Schema) -> None:
    context = {name: it.type for name, it in site.job.context.variables.items()}
    site.add(script_of(site.name, site.source, code, schema, context), schema)


def _row_code(site: Site) -> None:
    schema = site.schema() if "schema" in site.nodes else site.source.schema
    code = site.code({"row": site.source.schema, "out": schema})
    _add_script(site, code, schema)


def _flex_code(site: Site) -> None:
    parts = {name: node for name, node in site.nodes.items() if name != "schema"}
    if not parts and not site.failed:
        site.report.error(site.span, "this has no code", "add `start`, `main` or `end`")
    if site.is_fed:
        schema = site.schema() if "schema" in site.nodes else site.source.schema
        code = check_flex(parts, site.job, {"row": site.source.schema, "out": schema})
        _add_script(site, code, schema)
    elif node := site.nodes.get("schema"):
        hint = "to make rows from nothing, use `tPythonInput`"
        site.report.error(node.span, "a schema needs incoming rows", hint)
    else:
        site.act(check_flex(parts, site.job, {}))


def _input_code(site: Site) -> None:
    schema, node = site.schema(), site.nodes.get("code")
    code = check_generator(node, site.job) if node else NO_CODE
    site.add(Generate(site.name, site.name, schema, code), schema)
    add_raw_rejects(site, schema)


_OUT_SCHEMA = replace(SCHEMA, default=None, doc="Of `out`; if not given, the input's.")
_CODE = Option(
    "code", "Python", REQUIRED, "Dedented; in triple quotes, taken verbatim."
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tPython",
        "Runs Python code once.",
        lambda site: site.act(site.code({})),
        options=(_CODE,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tPythonRow",
        "Runs Python code for each row. It reads `row` and sets `out`, which starts as "
        "a copy, and is checked against the schema afterwards.",
        _row_code,
        Input.REQUIRED,
        options=(_CODE, _OUT_SCHEMA),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows."),),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tPythonFlex",
        "Runs three pieces of Python code that share their variables.",
        _flex_code,
        Input.OPTIONAL,
        options=(
            Option("start", "Python", None, "Runs before the first row."),
            Option("main", "Python", None, "Runs for each row, as in tPythonRow."),
            Option(
                "end", "Python", None, "Runs after the last row; not after a failure."
            ),
            _OUT_SCHEMA,
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows."),),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tPythonInput",
        "Gives the rows that Python code yields, as dicts or tuples, and checks each "
        "against the schema.",
        _input_code,
        options=(_CODE, SCHEMA),
        ports=(MAIN, REJECT),
        variables=(counter("NB_LINE", MAIN, "Good rows."),),
        in_tests=InTests.RUNS,
    ),
)
