"""A quick test for jobs whose modules might pass Python's limits on nesting."""

from tjc.ir.expressions import Expr
from tjc.ir.jobs import Flow, Job, Step
from tjc.ir.operators import Each, Select

# Python allows 20 nested loops and `with` blocks, 100 indents and 200 brackets. These
# are well below, since one level of a job can take several of Python's.
_SAFE_LOOPS = 6
_SAFE_OPERATORS = 30
_SAFE_EXPRESSION = 40
_SAFE_INDENT = "\n" + " " * 48


def may_nest_deeply(job: Job) -> bool:
    return (
        any(_loops(subjob) > _SAFE_LOOPS for subjob in job.subjobs.values())
        or any(_is_long(step) for step in job.steps)
        or any(_SAFE_INDENT in it.span.text for it in job.components.values())
    )


def has_deep_expression(job: Job) -> bool:
    """Formatting adds brackets, so only a finished module tells if it is too deep."""
    return any(
        _depth(root) > _SAFE_EXPRESSION
        for step in job.steps
        for root in step.expressions
    )


def _loops(step: Step) -> int:
    own = 1
    for operator in step.work.operators if isinstance(step.work, Flow) else ():
        if isinstance(operator, Select):
            own += sum(join.match == "all" for join in operator.joins)
        elif isinstance(operator, Each):
            own += 1
    return own + max((_loops(inner) for _, inner in step.iterated), default=0)


def _is_long(step: Step) -> bool:
    operators = step.work.operators if isinstance(step.work, Flow) else ()
    inner = sum(len(it.joins) for it in operators if isinstance(it, Select))
    return len(operators) + inner > _SAFE_OPERATORS


def _depth(value: Expr) -> int:
    return 1 + max(map(_depth, value.operands), default=0)
