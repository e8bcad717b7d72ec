"""tHashOutput and tHashInput: stores of rows in memory, within one job."""

from dataclasses import replace

from tjc.analysis.declarations import UNKNOWN_SCHEMA, difference, is_unknown
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.components.schemas import listed_columns
from tjc.components.support import listed
from tjc.functions.conversions import literal
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import Items
from tjc.ir.operators import MAIN, Keep, Recall
from tjc.ir.types import BOOL, INT, STR, Kind, Schema, list_of
from tjc.syntax import tree
lazy from tjc.analysis.graph import Node
lazy from tjc.analysis.site import Site

OUTPUT = "tHashOutput"


def _owner(site: Site, option: str) -> Node | None:
    """The first output of the store that an option names."""
    graph, given = site.job.graph, site.nodes.get(option)
    outputs = {name: it for name, it in graph.nodes.items() if it.kind == OUTPUT}
    if not isinstance(given, tree.Name):
        if given:
            hint = f"label it, as in `seen = {OUTPUT}()`, and write that name"
            site.report.error(given.span, f"expected the name of a {OUTPUT}", hint)
        return None
    if given.text not in outputs:
        if not graph.may_be_skipped(given.text):
            site.report.unknown(given.span, OUTPUT, given.text, outputs)
        return None
    if link := outputs[given.text].option("link"):
        message = f"`{given.text}` adds to the store of another"
        site.report.error(given.span, message, f"name that one: `{link.span.text}`")
        return None
    return outputs[given.text]


def _checked(site: Site, owner: Node | None) -> Site | None:
    found = site.job.site(owner) if owner else None
    if owner and not found and site.job.row_order:
        message = f"the columns of `{owner.name}` depend on its own rows"
        hint = (
            f"fill it from another source first, and add by {OUTPUT}(link={owner.name})"
        )
        site.report.error(site.span, message, hint)
    return found


def _keeping(owner: Site) -> Arguments:
    """The arguments that say which rows a store keeps."""
    schema = owner.source.schema
    if owner.constant("keep") == "all" or is_unknown(schema):
        return ()
    listed = [field.name for field in listed_columns(owner, "by")]
    keys = [
        at for at, it in enumerate(schema) if (it.name in listed if listed else it.key)
    ]
    if not keys and "by" not in owner.nodes:
        hint = "add `by=[row.id]`, or mark a column with @key"
        owner.report.error(
            owner.span, f"`{owner.name}` has no key to keep rows by", hint
        )
    for column in (schema[at] for at in keys):
        if column.type.kind in (Kind.OBJECT, Kind.DYNAMIC):
            message = f"`{column.name}` cannot be a key: it is {column.type}"
            owner.report.error(owner.span, message, "convert it, as with str(...)")
    by = Items(list_of(INT), tuple(map(literal, keys)))
    return ("keep", owner.value("keep")), ("by", by)


def _output(site: Site) -> None:
    owner: Site | None = site
    if "link" in site.nodes:
        owner = _checked(site, _owner(site, "link"))
        for name in sorted({"keep", "by"} & site.nodes.keys()):
            hint = "give it to the output that `link` names"
            site.report.error(
                site.nodes[name].span, f"`{name}` is for a whole store", hint
            )
    elif "by" in site.nodes and site.constant("keep") == "all":
        hint = 'say keep="first" or keep="last"'
        site.report.error(site.nodes["by"].span, "every row is kept, by no key", hint)
    if owner and (problem := _misfit(owner.source.schema, site.source.schema)):
        site.report.error(
            site.span,
            f"the rows of `{site.name}` differ from the store's: they have {problem}",
            "give both the same columns, with a tMap",
            (owner.span, "the store's columns come from here"),
        )
    kind = "HashAppender" if site.constant("append") else "HashWriter"
    arguments = (("output", literal(site.name)), *(_keeping(owner) if owner else ()))
    site.add(Keep(site.name, site.name, site.source, Invoke(kind, arguments)))


def _misfit(store: Schema, given: Schema) -> str:
    """A column that is never None fits one that may be."""
    optional = {it.name for it in store if it.type.optional}
    fitted = (replace(it, type=it.type.or_none(it.name in optional)) for it in given)
    return difference(store, tuple(fitted))


def _input(site: Site) -> None:
    owner = _checked(site, _owner(site, "store"))
    if not owner:
        site.port(UNKNOWN_SCHEMA)
        return
    outputs = [owner.node] + [
        it
        for it in site.job.graph.nodes.values()
        if it.kind == OUTPUT and getattr(it.option("link"), "text", "") == owner.name
    ]
    for output in outputs:
        _require_choice(site, output)
    names = listed(it.name for it in outputs)
    arguments: Arguments = (("outputs", names), *_keeping(owner), *site.given("clear"))
    # A loop that fills it may have had no pass.
    if any(getattr(it.option("append"), "value", False) for it in outputs):
        arguments += (("required", literal(False)),)
    schema, call = owner.source.schema, Invoke("hashed_rows", arguments)
    site.add(Recall(site.name, site.name, schema, call), schema)


def _require_choice(reader: Site, output: Node) -> None:
    """Read after a loop that fills it, a store could hold the last pass's rows, or all."""
    layout = reader.job.layout
    loops = layout.loops_around(output) - layout.loops_around(reader.node)
    if loops and not output.option("append"):
        loop = min(it.name for it in loops)
        reader.report.error(
            output.syntax.kind.span,
            f"`{output.name}` runs on each pass of `{loop}`, but is read outside that loop",
            "say append=True to keep the rows of every pass, or append=False for the last's",
            (reader.span, "it is read here"),
        )


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        OUTPUT,
        "Stores rows in memory for tHashInput, when its flow succeeds. They take the place "
        "of those that it stored before.",
        _output,
        Input.REQUIRED,
        (
            Option(
                "append",
                BOOL,
                False,
                "Add to the rows that it stored before.",
                fixed=True,
            ),
            Option(
                "keep",
                STR,
                "all",
                "Which rows of each key to keep.",
                choices=("all", "first", "last"),
            ),
            Option(
                "by",
                "list of columns",
                None,
                "The key; if not given, the `@key` columns.",
            ),
            Option(
                "link", "component", None, f"Another {OUTPUT}, whose store it shares."
            ),
        ),
        (MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows that came in."),),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tHashInput",
        f"Gives the rows of a {OUTPUT}, then those of the outputs linked to it.",
        _input,
        options=(
            Option("store", "component", REQUIRED, f"The {OUTPUT}."),
            Option("clear", BOOL, False, "Empty the store when this flow succeeds."),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows given."),),
        in_tests=InTests.RUNS,
    ),
)
