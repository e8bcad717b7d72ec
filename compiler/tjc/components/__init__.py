"""The components, by Talend's families. Each is declared once, with its lowering."""

from tjc.components import (
    aggregate,
    catchers,
    code,
    collect,
    combining,
    db_connections,
    db_statements,
    db_tables,
    delimited,
    excel,
    file_management,
    files,
    ftp,
    http,
    json_documents,
    logs,
    mail,
    orchestration,
    parquet,
    processing,
    reshaping,
    run_job,
    state,
    system,
    text_files,
    timing,
    tmap,
    xml_documents,
)

FAMILIES = {
    "Text files": (*delimited.COMPONENTS, *text_files.COMPONENTS),
    "Excel and Parquet": (*excel.COMPONENTS, *parquet.COMPONENTS),
    "JSON": json_documents.COMPONENTS,
    "XML": xml_documents.COMPONENTS,
    "File management": (*files.COMPONENTS, *file_management.COMPONENTS),
    "Databases": (
        *db_connections.COMPONENTS,
        *db_statements.COMPONENTS,
        *db_tables.COMPONENTS,
    ),
    "Processing": (
        *tmap.COMPONENTS,
        *processing.COMPONENTS,
        *aggregate.COMPONENTS,
        *combining.COMPONENTS,
        *reshaping.COMPONENTS,
    ),
    "Services": (*http.COMPONENTS, *mail.COMPONENTS, *ftp.COMPONENTS),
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
    "tELTInput": "name the table in the `query` of tELTOutput or tDBRow",
    "tELTMap": "write the joins in the `query` of tELTOutput or tDBRow",
    "tLibraryLoad": "import the package in Python code or a routine",
}
