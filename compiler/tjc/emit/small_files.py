"""The lines that let small files share a pass: in the loop's method, and in its flow."""

from collections.abc import Mapping

from tjc.emit.quoting import quote
from tjc.emit.scope import Body
from tjc.ir.operators import Operator, Scan, Sink
from tjc.planning.plan import SharedPass


def start_sharing(method: Body, shared: SharedPass, flow_name: str) -> str:
    """Gives the local that holds the loop's `SmallFiles`."""

    def file_of(operator: Scan | Sink) -> str:
        return method.python.text(dict(operator.options)["file"])

    arguments = ["run", flow_name]
    if outputs := ", ".join(map(file_of, shared.appenders)):
        arguments.append(f"appends_to=lambda: [{outputs}]")
    if lookups := [f"{quote(it.component)}: {file_of(it)}" for it in shared.lookups]:
        arguments.append(f"lookups=lambda: {{{', '.join(lookups)}}}")
    arguments += method.python.keywords(shared.layout)
    name = method.code.names.fresh("small_files")
    method.code.comment("Small files with the same header share a pass.")
    method.code.line(f"{name} = SmallFiles({', '.join(arguments)})")
    return name


def join_in(
    flow: Body, shared: SharedPass, name: str, handles: Mapping[Operator, str]
) -> None:
    """After the flow has opened its readers and writers. `name` is its `SmallFiles`."""
    if shared.tells_files_apart:
        arguments = [handles[shared.scan]]
        arguments += [quote(it) for it in shared.variables if it != "NB_FILE"]
        # As they were opened, which is the order of their last warnings.
        if skipped := [local for it, local in handles.items() if it in shared.skippers]:
            arguments.append(f"skipped=[{', '.join(skipped)}]")
        flow.code.comment("In a shared pass, each row still knows its own file.")
        flow.code.line(f"{name}.follow_files({', '.join(arguments)})")
    if of_lookups := ", ".join(handles[it] for it in shared.lookup_skippers):
        flow.code.line(f"{name}.skip_no_rows({of_lookups})")
