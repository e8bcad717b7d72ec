"""An expression that only Python can say, as a routine of its own."""

from collections.abc import Collection
from dataclasses import replace

from tjc.importer.code.expressions import Expressions, python_name
from tjc.importer.code.signatures import annotation
from tjc.importer.columns import has_our_type
from tjc.importer.java.conversions import revealed
from tjc.importer.java.parsing import parse_expression
from tjc.importer.java.spelling import python_text
from tjc.importer.naming import identifier
from tjc.importer.values import Routine, Surroundings, Untranslatable, Value
from tjc.syntax import nodes


class Lifted:
    """As surroundings, it makes a parameter of each value that the job must give."""

    def __init__(
        self,
        around: Surroundings,
        taken: Collection[str],
        java: str,
        wanted: str | None,
    ) -> None:
        self.around, self.taken = around, taken
        self.given: dict[str, Value] = {}  # By the parameters' names.
        self.modules: set[str] = set()
        t, node = Expressions(self, taken), parse_expression(java)
        self.result = t.initial(node, wanted) if wanted else t.value(node)
        if (
            t.written
            or self.result.type == "void"
            or "globalMap." in python_text(self.result.node)
        ):
            raise Untranslatable("an expression that needs the whole of globalMap")

    def _parameter(self, wish: str, value: Value | None) -> Value | None:
        if value is None or value.constant is not None:
            return value
        names = (
            k
            for k, it in self.given.items()
            if python_text(it.node) == python_text(value.node)
        )
        name = next(names, None) or python_name(
            identifier(wish) or "value", [*self.taken, *self.given]
        )
        self.given[name] = value
        return replace(value, node=nodes.name(name))

    def name(self, name: str) -> Value | None:
        return self._parameter(name, self.around.name(name))

    def member(self, owner: str, name: str) -> Value | None:
        return self._parameter(name, self.around.member(owner, name))

    def global_value(self, key: str, cast: str | None) -> Value:
        found = self._parameter(key, self.around.global_value(key, cast))
        assert found
        return found

    def routines(self, owner: str, name: str) -> list[Routine]:
        return self.around.routines(owner, name)

    def uses(self, routine: Routine) -> None:
        self.modules.add(routine.module)
        self.around.uses(routine)

    def differs(self, note: str) -> None:
        self.around.differs(note)

    def definition(self, name: str) -> str:
        listed = ", ".join(f"{k}: {_annotation(it)}" for k, it in self.given.items())
        result = _annotation(self.result)
        return f"def {name}({listed}) -> {result}:\n    return {python_text(self.result.node)}"

    def call(self, module: str, name: str) -> Value:
        callee = nodes.member(module, name)
        node = nodes.call(callee, *map(revealed, self.given.values()))
        return replace(
            self.result, node=node, is_object=not has_our_type(self.result.type)
        )


def _annotation(value: Value) -> str:
    if value.is_object or not has_our_type(value.type):
        return "object"
    return annotation(value.type).removesuffix(" | None") + " | None" * value.optional
