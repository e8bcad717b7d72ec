"""`tjc explain`."""

import argparse

from tjc.cli.shared import add_source
lazy from tjc.tools.review.explanation import explanation
lazy from tjc.tools.review.project import load_project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--job", help="default: every job, and those that they call")


def run(flags: argparse.Namespace) -> int:
    project = load_project(flags.path, flags.engine)
    jobs = [project.named(flags.job)] if flags.job else project.jobs
    print("\n\n".join(explanation(project, job) for job in jobs))
    return 0
