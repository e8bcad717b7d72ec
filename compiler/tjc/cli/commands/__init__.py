"""One module for each command, with `add_arguments(parser)` and `run(flags)`.

Only the module of the command that is asked for is loaded.
"""

COMMANDS = {
    "init": "start a project, with a job and a test",
    "schema": "propose a schema for a CSV or Excel file, or a table",
    "check": "report errors and warnings, and write nothing",
    "compile": "write a Python module for each job",
    "build": "write a job's zip, with its launchers and context files",
    "run": "compile a job and run it; other flags go to the job",
    "test": "run the test blocks of a file or folder",
    "fmt": "lay source files out in the one style",
    "graph": "draw a job, as SVG, Mermaid or DOT",
    "docs": "write a static site that documents the jobs",
    "explain": "show each flow's engine, and where each child's context comes from",
    "lsp": "serve an editor, by the Language Server Protocol on standard input and output",
    "import": "turn a Talend workspace, project, exported zip or .item file into .tdsl",
    "completion": "print a completion script for a shell",
}
