"""A tMap's `@reload` and `@reload_cached`, which make a lookup anew for each row."""

from collections.abc import Iterator
from contextlib import contextmanager

from tjc.analysis.expressions import check, reported
from tjc.analysis.scope import Scope
from tjc.functions.conversions import column_type, stored
from tjc.functions.declaration import Misuse
from tjc.ir.expressions import Expr, Global
from tjc.ir.operators import Buffer, Iterate, Keep, Operator, Reload, Sink
from tjc.ir.types import Column, Kind
from tjc.syntax import tree
lazy from tjc.analysis.graph import Edge
lazy from tjc.analysis.job import JobChecker
lazy from tjc.analysis.site import Site

RELOADS = ("reload", "reload_cached")


def check_reload(
    site: Site, annotation: tree.Annotation, link: Edge, scope: Scope
) -> Reload:
    job, report = site.job, site.report
    cached = annotation.name.text == "reload_cached"
    given: dict[str, tree.Argument] = {}
    for argument in annotation.arguments:
        if not argument.name:
            hint = 'write `customer = row.id`, and read it as globalMap["customer"]'
            report.error(argument.span, "this value needs a name", hint)
        elif (name := argument.name.text) in given:
            report.twice(argument.span, "key", name, given[name].span)
        else:
            given[name] = argument
    if cached and not annotation.arguments:
        hint = "write `@reload_cached(customer = row.id)`"
        report.error(annotation.span, "a cache needs values to tell rows apart", hint)
    values = tuple(
        _value(job, name, it.value, scope, cached) for name, it in given.items()
    )
    job.keys_written.update(given)
    members = job.layout.connected(link.source, [link])
    reload = Reload(values, cached, frozenset(it.name for it in members))
    refusal = f"`{link.source.name}` cannot be reloaded"
    if site.node in members:
        message = f"{refusal}: its flow also feeds, or is fed by, the rows of another"
        report.error(annotation.span, message, "give this join a source of its own")
        return reload
    with typed_keys(job, reload):
        sites = [job.site(it) for it in job.graph.nodes.values() if it in members]
    for other in filter(None, sites):
        if any(map(_writes, other.operators)):
            report.error(
                annotation.span,
                f"{refusal}: `{other.name}` would write or iterate for each row",
                "do that in a flow of its own",
                (other.span, "it is in the lookup's flow"),
            )
    return reload


def _writes(operator: Operator) -> bool:
    """Skipped rows are only logged."""
    if isinstance(operator, Sink):
        return operator.writer != "SkippedRows"
    return isinstance(operator, Buffer | Keep | Iterate)


def _value(
    job: JobChecker, name: str, node: tree.Node, scope: Scope, cached: bool
) -> tuple[Global, Expr]:
    def fitted() -> Expr:
        kind = declared.type if declared else column_type(given)
        if cached and kind.kind in (Kind.OBJECT, Kind.DYNAMIC):
            raise Misuse(
                f"a cache cannot compare {kind}", "convert it, as with str(...)"
            )
        return stored(given, kind)

    declared, given = job.globals.get(name), check(node, scope)
    value = reported(node, scope, fitted)
    return Global(declared.type if declared else value.type, name, False), value


@contextmanager
def typed_keys(job: JobChecker, reload: Reload | None) -> Iterator[None]:
    """While a lookup's flow is checked, its keys have the types of their values."""
    declared = job.globals
    values = reload.values if reload else ()
    job.globals = declared | {key.name: Column(key.name, key.type) for key, _ in values}
    yield
    job.globals = declared
