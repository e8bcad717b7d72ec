"""A use of a joblet, as its caller's links see it."""

from dataclasses import dataclass

from tjc.diagnostics import Report, suggestion
from tjc.ir.operators import MAIN
from tjc.source import Span
from tjc.syntax import tree

START = ""  # Among a use's triggers: the subjobs that nothing inside it starts.


@dataclass(eq=False)
class Use:
    """Each method gives the inner components that a link is moved to, or reports why none."""

    name: str
    syntax: tree.JobletUse
    span: Span
    report: Report
    doubtful: bool = False  # A link that touches it has an error.

    def names_input(self, stop: tree.Stop) -> bool:
        return stop.port is not None and stop.port.name.text in self.syntax.inputs

    def input(self, stop: tree.Stop) -> tuple[str, ...]:
        inputs = self.syntax.inputs
        if stop.port and self.names_input(stop):
            self._refuse_options(stop.port)
            return inputs[stop.port.name.text]
        if MAIN in inputs or len(inputs) == 1:
            return inputs.get(MAIN) or next(iter(inputs.values()))
        if not inputs:
            hint = "link it with a trigger, or give the joblet a tJobletInput()"
            return self._refuse(stop.span, "takes no rows", hint)
        hint = "name one: " + ", ".join(f"`{self.name}.{it}`" for it in inputs)
        return self._refuse(stop.span, "has several inputs", hint)

    def output(self, stop: tree.Stop) -> tuple[str, ...]:
        outputs = self.syntax.outputs
        if stop.port:
            name = stop.port.name
            if name.text in outputs:
                self._refuse_options(stop.port)
                return outputs[name.text]
            ports = [it for it in (*outputs, *self.syntax.triggers) if it != START]
            hint = suggestion(name.text, ports)
            if self.names_input(stop):
                hint = f"it is an input: write `source -> {self.name}.{name.text}`"
            return self._refuse(name.span, f"has no output `{name.text}`", hint)
        if MAIN in outputs or len(outputs) == 1:
            return outputs.get(MAIN) or next(iter(outputs.values()))
        if not outputs:
            hint = "use `.on_subjob_ok`, or give the joblet a tJobletOutput()"
            return self._refuse(stop.span, "gives no rows", hint)
        hint = "name one: " + ", ".join(f"`{self.name}.{it}`" for it in outputs)
        return self._refuse(stop.span, "has several outputs", hint)

    def trigger(self, port: str, span: Span) -> tuple[str, ...]:
        starts = self.syntax.triggers[START]
        if len(starts) == 1:
            return self.syntax.triggers[port]
        if not starts:
            return self._refuse(span, "has no subjob to link", "remove the link")
        hint = "in the joblet, put them in order with `.on_subjob_ok`"
        return self._refuse(span, f"has {len(starts)} independent subjobs", hint)

    def _refuse_options(self, port: tree.Port) -> None:
        if port.arguments:
            self.report.error(port.span, "a row link has no options", "remove them")

    def _refuse(self, span: Span, problem: str, hint: str) -> tuple[str, ...]:
        self.doubtful = True
        self.report.error(span, f"`{self.name}` {problem}", hint)
        return ()
