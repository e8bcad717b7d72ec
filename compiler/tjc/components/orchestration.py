"""Components that decide when others run."""

from tjc.analysis.expressions import check, check_condition, reported
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
    counter,
)
from tjc.functions.conversions import column_type, stored
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Invoke
from tjc.ir.expressions import POISON, Expr, Items, OnNone, Spelling, call
from tjc.ir.jobs import Fork, Loop, Task
from tjc.ir.operators import MAIN, Iterate
from tjc.ir.types import BOOL, FLOAT, INT, OBJECT, STR, UNKNOWN, list_of
lazy from tjc.analysis.site import Site

_DEFERRED = Spelling("lambda: a", on_none=OnNone.CALLED)


def _marker(site: Site) -> None:
    site.work = Task(None)


def _loop(site: Site) -> None:
    if node := site.nodes.get("condition"):
        condition = call(_DEFERRED, OBJECT, check_condition(node, site.scope))
        arguments = (("condition", condition), *site.given("start", "stop", "step"))
        site.work = Loop(Invoke("each_while", arguments))
        return
    if "stop" not in site.nodes and not site.failed:
        hint = "add `stop=...` to count, or `condition=...` to repeat while it holds"
        site.report.error(site.span, "tLoop needs `stop` or `condition`", hint)
    site.work = Loop(
        Invoke(
            "each_number",
            site.invoke("", "start", "stop").arguments + site.given("step"),
        )
    )


def _infinite_loop(site: Site) -> None:
    site.work = Loop(site.invoke("each_pass", "seconds"))


def _foreach(site: Site) -> None:
    values: Expr = POISON
    if node := site.nodes.get("values"):
        values = reported(
            node, site.scope, lambda: _stored_items(check(node, site.scope))
        )
    site.work = Loop(Invoke("each_value", (("values", values),)))
    site.variables["CURRENT_VALUE"] = (
        f"{site.name}_CURRENT_VALUE",
        values.type.item or UNKNOWN,
    )


def _stored_items(values: Expr) -> Expr:
    if values.type.unknown:
        return values
    if not values.type.item:
        raise Misuse(f"expected a list, found {values.type}", 'write `["a", "b"]`')
    if not isinstance(values, Items):
        return stored(values, values.type.never_none())
    kind = column_type(Expr(values.type.item))
    return Items(list_of(kind), tuple(stored(item, kind) for item in values.parts))


def _flow_to_iterate(site: Site) -> None:
    site.add(Iterate(site.name, site.name, site.source))
    for column in site.source.schema:
        site.variables[column.name] = f"{site.name}.{column.name}", column.type


def _parallelize(site: Site) -> None:
    site.work = Fork(Invoke("run_branches", site.given("wait", "die_on_error")))
    if not site.is_linked("parallelize") and not site.job.graph.is_doubtful(site.node):
        site.report.error(
            site.span, "this has no branches", f"add `{site.name}.parallelize -> ...`"
        )


def _check_step(step: int) -> None:
    if not step:
        raise Misuse("a step of 0 never ends", "use a negative step to count down")


def check_positive(number: float) -> None:
    if number <= 0:
        raise Misuse("this must be more than 0", "give a larger number")


def check_seconds(seconds: float) -> None:
    if seconds < 0:
        raise Misuse("this cannot be negative", "give 0 or more seconds")


_ITERATION = Variable("CURRENT_ITERATION", INT, "The iteration's number, from 1.")

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tPrejob",
        "Its links run before everything else.",
        _marker,
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tPostjob",
        "Its links run last, also after a failure or a signal.",
        _marker,
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tLoop",
        "Iterates over whole numbers, or while a condition holds.",
        _loop,
        options=(
            Option("start", INT, 1, "The first."),
            Option("stop", INT, None, "The last. Required if there is no condition."),
            Option("step", INT, 1, "Negative to count down.", check=_check_step),
            Option(
                "condition",
                "condition",
                None,
                "Tested before each pass, with that pass's variables.",
            ),
        ),
        controls=("iterate",),
        variables=(Variable("CURRENT_VALUE", INT, "The number."), _ITERATION),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tInfiniteLoop",
        "Iterates until the job fails or is stopped.",
        _infinite_loop,
        options=(
            Option(
                "seconds", FLOAT, 2, "The wait between passes.", check=check_seconds
            ),
        ),
        controls=("iterate",),
        variables=(_ITERATION,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tForeach",
        "Iterates over a list.",
        _foreach,
        options=(Option("values", "list", REQUIRED, 'As in `["a", "b"]`.'),),
        controls=("iterate",),
        variables=(
            Variable("CURRENT_VALUE", OBJECT, "The item, with its own type."),
            _ITERATION,
        ),
        adds_variables=True,
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFlowToIterate",
        'Iterates over rows. `each.price`, for a column `price`, is `globalMap["each.price"]`.',
        _flow_to_iterate,
        Input.REQUIRED,
        ports=(MAIN,),
        controls=("iterate",),
        variables=(_ITERATION, counter("NB_LINE", MAIN, "Rows.")),
        adds_variables=True,
    ),
    Declaration(
        "tParallelize",
        "Runs its `.parallelize` branches at once, then its `.synchronize` links.",
        _parallelize,
        options=(
            Option(
                "wait",
                STR,
                "all",
                "Which branches `.synchronize` waits for.",
                choices=("all", "first"),
            ),
            Option(
                "die_on_error", BOOL, True, "Whether a failed branch fails the job."
            ),
        ),
        controls=("parallelize", "synchronize"),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tSleep",
        "Waits.",
        lambda site: site.act(site.invoke("pause", "seconds")),
        Input.OPTIONAL,
        options=(Option("seconds", FLOAT, 1, "How long.", check=check_seconds),),
        ports=(MAIN,),
        in_tests=InTests.CAPTURED,
    ),
)
