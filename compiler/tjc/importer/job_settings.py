"""A job's own settings."""

from typing import TYPE_CHECKING

from tjc.ir.jobs import DEFAULT_ENVIRONMENT
from tjc.syntax import nodes

if TYPE_CHECKING:
    from tjc.importer.job import JobConversion


def job_settings(job: "JobConversion") -> None:
    process = job.process
    if process.item.version != "0.1":
        job.settings["version"] = nodes.node(process.item.version)
    default = process.default_environment
    if default != DEFAULT_ENVIRONMENT and default in process.environments:
        job.settings["default_env"] = nodes.node(default)
