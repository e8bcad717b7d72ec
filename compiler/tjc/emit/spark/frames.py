"""A frame that gains columns, and the row errors that computing them may note."""

from tjc.emit.quoting import quote
from tjc.emit.spark.expressions import SparkExpressions, column
from tjc.ir.expressions import ROW, Expr, Field
from tjc.ir.operators import Port
from tjc.planning.spark import needs_checks
lazy from tjc.emit.spark.flow import SparkFlow


class GrowingFrame:
    """Columns wait in `pending`, so that those which are independent are added at once."""

    def __init__(
        self, flow: SparkFlow, component: str, port: Port, scope: str = ROW
    ) -> None:
        self.flow, self.code, self.component = flow, flow.code, component
        self.frame = flow.frames[port]
        self.shown = [it.name for it in flow.carried(port)]
        self.columns = {(scope, it): it for it in self.shown}
        self.taken = {it.name for it in port.schema}
        self.own_frame = self.own_checks = ""
        self.pending: dict[str, str] = {}
        self.is_checked = False  # Whether any pending column is.

    def checks(self) -> str:
        if not self.own_checks:
            self.own_checks = self.code.names.fresh("checks", self.component)
            self.code.line(
                f"{self.own_checks} = RowChecks(flow, {quote(self.component)})"
            )
        return self.own_checks

    def expressions(self) -> SparkExpressions:
        return SparkExpressions(self.flow.python, self.checks, self.columns)

    def new_name(self, *words: str) -> str:
        name = "_".join(filter(None, words)).lstrip("#") or "value"
        while name in self.taken or name in ("*", "errorCode", "errorMessage"):
            name += "_"
        self.taken.add(name)
        return name

    def inline(self, value: Expr, label: str, when: str = "", owner: str = "") -> str:
        """Code for a value that can be used anywhere, once the pending columns are in."""
        if needs_checks(value):
            return column(self.stored(value, label, when, owner))
        return self.expressions().text(value)

    def stored(self, value: Expr, label: str, when: str = "", owner: str = "") -> str:
        """The name of a column that holds the value."""
        if isinstance(value, Field):
            return self.columns[value.key]
        code = self.expressions().text(value, label, when)
        return self.add(self.new_name(owner, label), code, needs_checks(value))

    def add(self, name: str, code: str, is_checked: bool) -> str:
        self.pending[name] = code
        self.is_checked |= is_checked
        return name

    def flush(self) -> None:
        listed = ", ".join(
            f"{quote(name)}: {code}" for name, code in self.pending.items()
        )
        if self.is_checked:
            self.update(f"{self.checks()}.add({self.frame}, {{{listed}}})")
        elif self.pending:
            self.update(f"{self.frame}.withColumns({{{listed}}})")
        self.pending, self.is_checked = {}, False

    def update(self, value: str) -> None:
        self.own_frame = self.own_frame or self.code.names.fresh(
            f"{self.component}_rows"
        )
        self.code.line(f"{self.own_frame} = {value}")
        self.frame = self.own_frame

    def finished(self) -> str:
        """The frame with all its columns. A row error will fail the flow."""
        self.flush()
        if self.own_checks:
            self.update(f"{self.own_checks}.enforced({self.frame}, {self.shown!r})")
        return self.frame
