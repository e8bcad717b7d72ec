"""The parts of a Polars flow that go row by row."""

from tjc.emit.python.flow import PythonFlow
lazy from tjc.emit.polars.flow import PolarsFlow


class ByRows(PythonFlow):
    """The Python engine's loops, in the function of a Polars flow."""

    def __init__(self, flow: PolarsFlow) -> None:
        super().__init__(flow.scope, flow.plan)
        self.code, self.python = flow.code, flow.python
        self.handles, self.produced = dict(flow.handles), flow.produced
