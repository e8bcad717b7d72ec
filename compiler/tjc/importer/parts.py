"""Components of ours and their links, before they are put in order as statements."""

from dataclasses import dataclass, field

from tjc.syntax import tree


@dataclass(frozen=True)
class Todo:
    component: str
    cause: str

    def __str__(self) -> str:
        return f"{self.component}: {self.cause}" if self.component else self.cause


@dataclass(eq=False)
class Part:
    kind: str
    name: str
    options: dict[str, tree.Node] = field(default_factory=dict)
    block: tuple[tree.Join | tree.Let | tree.Output, ...] | None = None
    comments: list[str] = field(default_factory=list)
    is_labelled: bool = (
        False  # Its name is the author's, and is shown even if nothing uses it.
    )
    schema_name: str = ""  # What its schema is called in Studio's repository.


@dataclass(eq=False)
class Edge:
    source: Part
    port: str | None
    target: Part
    role: str = "rows"  # Or "lookup", which the target itself names, or "control".
    arguments: tuple[tree.Argument, ...] = ()
    order: int = 0  # Among the target's inputs.
    comment: str = ""
