"""The settings in brackets after a job's name."""

from tjc.analysis.scope import Scope
from tjc.analysis.site import named_options, option_value
from tjc.components.declaration import JOB_SETTINGS
from tjc.ir.expressions import Literal
lazy from tjc.analysis.job import JobChecker


def check_settings(job: JobChecker) -> dict[str, object]:
    """The value of each setting that is written, and is sound."""
    syntax, report = job.syntax, job.report
    nodes = named_options(syntax.settings, JOB_SETTINGS, syntax.name, report, "job")
    values: dict[str, object] = {}
    for option in JOB_SETTINGS:
        if option.name in nodes:
            value = option_value(option, nodes[option.name], Scope(job.contexts))
            if option.name == "context_file":
                values[option.name] = value
            elif isinstance(value, Literal) and value.value is not None:
                values[option.name] = value.value
    default, known = str(values.get("default_env", "")), job.context.environments
    is_doubtful = job.lacks_context or job.may_be_skipped(default)
    if default and default not in known and not is_doubtful:
        report.unknown(nodes["default_env"].span, "environment", default, known)
    return values
