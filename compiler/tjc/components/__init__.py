"""The components, by Talend's families. Each is declared once, with its lowering."""

from tjc.components import (
    aggregate,
    code,
    files,
    logs,
    orchestration,
    processing,
    run_job,
    state,
    tmap,
)

FAMILIES = {
    "Files": files.COMPONENTS,
    "Processing": (*tmap.COMPONENTS, *processing.COMPONENTS, *aggregate.COMPONENTS),
    "Orchestration": (*run_job.COMPONENTS, *orchestration.COMPONENTS),
    "Context and state": state.COMPONENTS,
    "Logs and errors": logs.COMPONENTS,
    "Python code": code.COMPONENTS,
}
COMPONENTS = {each.name: each for family in FAMILIES.values() for each in family}
# Talend's components whose work is done another way here.
REPLACED = {
    "tJava": "use `tPython`, with the code in Python",
    "tJavaRow": "use `tPythonRow`, with the code in Python",
    "tJavaFlex": "use `tPython` and `tPythonRow`, with the code in Python",
    "tReplicate": "one port may feed several components: write a link to each",
}
