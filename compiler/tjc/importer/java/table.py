"""Methods of Java's classes, and how each is spelt on the two targets.

A row is `Method(signatures, tdsl, python)`. Signatures, separated by `;`, look like

    String.substring(int, int) -> String        static Math.PI -> double
    Map<K,V>.get(Object?) -> V?                 new BigDecimal(String)
    static String.format(String, Object?...) -> String

A single capital is a type variable, arrays are `Array<E>`, and `a|b` gives two names.
Java throws on a null argument, unless its type has `?` (the spelling copes with None)
or `~` (the result is then null too). A result with `?` can be null.

A spelling is a Python expression in which `a`, `b`, ... are the receiver and the
arguments, converted to the parameters' types; or a rule, which gets the translator and
those values, and gives a node or a whole value; or None, if the target has none.
Variable arguments come to a template as one list, and to a rule one by one. If
`python` is left out it is the same as `tdsl`, with `java.` before our functions.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tjc.importer.java import java_types
from tjc.importer.java.java_types import boxed, erased, type_arguments, unboxed
from tjc.importer.values import Value
from tjc.syntax import tree

Spelling = str | Callable[..., tree.Node | Value] | None
SAME = "<the same>"
_SIGNATURE = re.compile(
    r"(static |new )?([\w|]+)(?:<(.*?)>)?(?:\.([\w|]+))?(?:\((.*)\))?(?: -> (.+))?"
)


@dataclass(frozen=True)
class Method:
    signatures: str
    tdsl: Spelling
    python: Spelling = SAME
    differs: str = ""
    orders: bool = False  # Whether its sign says how its two values compare.


@dataclass(frozen=True)
class Overload:
    method: Method
    is_static: bool
    variables: Sequence[str]  # The owner's type variables.
    parameters: Sequence[str] | None  # With their marks. None for a field.
    result: str

    def spelling(self, python: bool) -> Spelling:
        own = python and self.method.python is not SAME
        return self.method.python if own else self.method.tdsl

    @property
    def is_variadic(self) -> bool:
        return bool(self.parameters and self.parameters[-1].endswith("..."))

    def parameters_for(self, count: int) -> list[str]:
        listed = [it.removesuffix("...") for it in self.parameters or ()]
        if self.is_variadic:
            return listed[:-1] + listed[-1:] * (count - len(listed) + 1)
        return listed


def _overloads(method: Method) -> Iterator[tuple[tuple[str, str], Overload]]:
    for signature in method.signatures.split(";"):
        found = _SIGNATURE.fullmatch(signature.strip())
        assert found, signature
        kind, owners, variables, names, listed, result = found.groups()
        parameters = None if listed is None else java_types.split_types(listed)
        for owner in owners.split("|"):
            made = f"{owner}<{variables}>" if variables else owner
            overload = Overload(
                method,
                bool(kind),
                java_types.split_types(variables or ""),
                parameters,
                (result or (made if kind == "new " else "void")).replace(" ", ""),
            )
            for name in (names or "new").split("|"):
                yield (owner, name), overload


def bare(kind: str) -> str:
    return kind.rstrip("?~")


def substituted(kind: str, bound: Mapping[str, str]) -> str:
    return re.sub(r"\b[A-Z]\b", lambda it: bound.get(it[0], "Object"), kind)


@dataclass(frozen=True)
class Table:
    overloads: Mapping[tuple[str, str], Sequence[Overload]] = field(
        default_factory=dict
    )
    # By erased name. A subtype has the type arguments of its supertypes.
    supertypes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def extended(
        self,
        methods: Iterable[Method],
        supertypes: Mapping[str, Sequence[str]] | None = None,
    ) -> Table:
        added: dict[tuple[str, str], list[Overload]] = {}
        for method in methods:
            for key, overload in _overloads(method):
                added.setdefault(key, []).append(overload)
        for key, earlier in self.overloads.items():
            added.setdefault(key, []).extend(earlier)
        return Table(added, {**self.supertypes, **(supertypes or {})})

    def lineage(self, kind: str) -> list[str]:
        """The class, and then those that it extends."""
        found = [erased(boxed(kind))]
        for name in found:
            found += [it for it in self.supertypes.get(name, ()) if it not in found]
        return [*found, "Object"]

    def distance(self, source: str, target: str) -> int | None:
        """None if the first is not assignable to the second. Boxing is a last resort."""
        if source == "null":
            return None if target in java_types.BOXES else 1
        if target in java_types.BOXES:
            steps = java_types.widening(unboxed(source), target)
            return steps if steps is None else steps + 100 * (unboxed(source) != source)
        name = erased(substituted(target, {}))
        if name not in (lineage := self.lineage(source)):
            return None
        if name == "Array" and len(item := target.removesuffix("[]")) > 1:
            given = source.removesuffix("[]")
            if item != target and self.distance(given, item) not in range(100):
                return None
        return lineage.index(name) + 100 * (boxed(source) != source)

    def related(self, first: str, second: str) -> bool:
        """Whether one is the other, or extends it."""
        one, other = self.lineage(first), self.lineage(second)
        return one[0] in other or other[0] in one

    def cost(self, parameters: Sequence[str], given: Sequence[Value]) -> int | None:
        steps = [self.distance(v.type, bare(p)) for v, p in zip(given, parameters)]
        if len(parameters) != len(given) or None in steps:
            return None
        return sum(filter(None, steps))

    def find(
        self, owner: str, name: str, given: Sequence[Value] | None, python: bool
    ) -> Overload | None:
        """The overload that Java would choose; with no arguments at all, a field."""
        fitting = []
        for kind in [erased(owner)] if name == "new" else self.lineage(owner):
            for it in self.overloads.get((kind, name), ()):
                cost = self.cost(it.parameters_for(len(given or ())), given or ())
                is_alike = (it.parameters is None) == (given is None)
                if is_alike and cost is not None and it.spelling(python):
                    fitting.append((cost + 10_000 * it.is_variadic, it))
        return min(fitting, key=lambda it: it[0])[1] if fitting else None


def bindings(overload: Overload, owner: str, given: Sequence[Value]) -> dict[str, str]:
    """What the type variables stand for in one call."""
    bound = dict(zip(overload.variables, type_arguments(owner)))
    if not overload.is_static:
        bound = dict.fromkeys(overload.variables, "Object") | bound
    for parameter, value in zip(overload.parameters_for(len(given)), given):
        pairs = zip(type_arguments(bare(parameter)), type_arguments(value.type))
        for name, kind in [(bare(parameter), boxed(value.type)), *pairs]:
            if len(name) == 1 and kind != "null":
                bound.setdefault(name, kind)
    return bound
