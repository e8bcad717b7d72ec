"""The components, by Talend's families. Each is declared once, with its lowering."""

from tjc.components import (
    aggregate,
    catchers,
    code,
    collect,
    files,
    logs,
    orchestration,
    processing,
    run_job,
    state,
    system,
    timing,
    tmap,
)

FAMILIES = {
    "Files": files.COMPONENTS,
    "Processing": (*tmap.COMPONENTS, *processing.COMPONENTS, *aggregate.COMPONENTS),
    "Orchestration": (
        *run_job.COMPONENTS,
        *orchestration.COMPONENTS,
        *collect.COMPONENTS,
    ),
    "Context and state": state.COMPONENTS,
    "Logs and errors": (*logs.COMPONENTS, *catchers.COMPONENTS, *timing.COMPONENTS),
    "System": system.COMPONENTS,
    "Python code": code.COMPONENTS,
}
COMPONENTS = {each.name: each for family in FAMILIES.values() for each in family}
# Talend's components whose work is done another way here.
REPLACED = {
    "tJava": "use `tPython`, with the code in Python",
    "tJavaRow": "use `tPythonRow`, with the code in Python",
    "tJavaFlex": "use `tPythonFlex`, with the code in Python",
    "tJoin": "use `tMap`, with `inner join` or `left join`",
    "tFilterColumns": "use `tMap`, and name the columns to keep in its output",
    "tConvertType": "use `tMap`, with int(...), decimal(...) or parse_date(...)",
    "tReplicate": "one port may feed several components: write a link to each",
}
# Components that the language has and this compiler lacks, by how their names start.
PLANNED = {
    "tDB": "reach the database from `tPython`",
}
