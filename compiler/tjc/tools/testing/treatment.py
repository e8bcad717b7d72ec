"""What a test may leave running of a component, and what it can see of the rest."""

from tjc.analysis.site import Site
from tjc.components.declaration import Declaration, InTests
from tjc.ir import operators as ops
from tjc.ir.actions import Invoke
from tjc.ir.expressions import Expr, Made, Mapping
from tjc.ir.jobs import Task
from tjc.ir.types import Kind

_ROW_MOVERS = (
    ops.Values | ops.Select | ops.Aggregate | ops.Keyed | ops.Union | ops.Buffer
) | (ops.Iterate | ops.Gather | ops.Gathered)


def declaration_of(site: Site) -> Declaration:
    assert site.node.declaration
    return site.node.declaration


def own_operators(site: Site) -> list[ops.Operator]:
    """Without the one that `skip_bad_rows` adds, which only logs."""
    return [it for it in site.operators if getattr(it, "writer", "") != "SkippedRows"]


def _only_moves_rows(operator: ops.Operator) -> bool:
    parts = (part for value in operator.expressions for part in value.walk())
    acts = any(isinstance(it, Made) and it.acts for it in parts)
    return isinstance(operator, _ROW_MOVERS) and not acts


def only_moves_rows(site: Site) -> bool:
    return not site.work and all(map(_only_moves_rows, own_operators(site)))


def sink_of(site: Site) -> ops.Sink | None:
    """Its writer, if it does nothing else outside the job."""
    match [it for it in own_operators(site) if not _only_moves_rows(it)]:
        case [ops.Sink() as sink]:
            return sink
    return None


def runs(site: Site) -> bool:
    return declaration_of(site).in_tests is InTests.RUNS or only_moves_rows(site)


def is_child_call(site: Site) -> bool:
    return site.node.kind == "tRunJob"


def call_values(site: Site) -> dict[str, Expr]:
    """What `.calls` can show: the options as written, or a child's `params`."""
    first = site.work or next(iter(site.operators), None)
    call = first.call if isinstance(first, ops.Produce) else None
    action = first.action if isinstance(first, Task | ops.Each) else call
    arguments = dict(action.arguments if isinstance(action, Invoke) else ())
    if is_child_call(site):
        params = arguments.get("params")
        return (
            dict(zip(params.keys, params.parts)) if isinstance(params, Mapping) else {}
        )
    # Such as a URL, which its component puts together by itself.
    texts = {
        k: it
        for k, it in arguments.items()
        if k in site.nodes and it.type.kind is Kind.STR
    }
    return texts | site.values
