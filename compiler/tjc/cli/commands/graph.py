"""`tjc graph`."""

import argparse
import sys
from pathlib import Path

import tjc
lazy from tjc.tools.review.diagram import job_diagram
lazy from tjc.tools.review.graph_formats import FORMATS
lazy from tjc.tools.review.project import load_project

_ENDINGS = {
    ".svg": "svg",
    ".mmd": "mermaid",
    ".mermaid": "mermaid",
    ".dot": "dot",
    ".gv": "dot",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE")
    parser.add_argument("--job", help="default: the one that no other calls")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format",
        choices=list(dict.fromkeys(_ENDINGS.values())),
        help="default: by the output's ending, or svg",
    )


def run(flags: argparse.Namespace) -> int:
    output = flags.output
    form = flags.format or (_ENDINGS.get(output.suffix.lower()) if output else "svg")
    if not form:
        raise tjc.UsageError(
            f"cannot tell the format of {output}; "
            f"end its name with one of {', '.join(_ENDINGS)}, or give --format"
        )
    project = load_project(flags.path)
    job = project.named(flags.job) if flags.job else project.main_job()
    content = FORMATS[form](job_diagram(project, job)).encode()
    if not output:
        sys.stdout.buffer.write(content)
    elif output.resolve() in project.loader.files:
        raise tjc.UsageError(f"{output} is a source file; name another")
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
        print(output)
    return 0
