"""The tree that Studio's editor stores for writing XML or JSON."""

from dataclasses import dataclass, replace

from tjc.importer.columns import by_name
from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree


@dataclass(frozen=True)
class Spot:
    steps: tuple[str, ...]  # Of its element, from the root.
    kind: str  # "main" on the way to the loop, "branch", "attri" or "ns".
    name: str  # An attribute's, or a namespace's prefix.
    column: str
    value: str


def spots_of(draft: Draft) -> tuple[list[Spot], tuple[str, ...]]:
    """In the document's order, and the steps to the loop's element."""
    ordered: list[tuple[int, Spot]] = []
    loop: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    for table in ("ROOT", "GROUP", "LOOP"):
        for row in draft.table(table):
            kind, path = row.get("ATTRIBUTE", "branch"), row.get("PATH", "")
            if kind not in ("attri", "ns"):
                steps = tuple(path.strip("/").split("/"))
                loop = loop or (steps if table == "LOOP" else ())
            column = row.get("COLUMN", "")
            if column and column not in by_name(draft.incoming):
                raise Untranslatable("a column that its row lacks")
            spot = Spot(steps, kind, path, column, row.get("VALUE", ""))
            ordered.append((int(row.get("ORDER") or 0), spot))
    if not loop:
        raise Untranslatable(f"{draft.component.kind} with no loop element")
    return [it for _, it in sorted(ordered, key=lambda it: it[0])], loop


def group_keys(draft: Draft) -> dict[str, str]:
    """Each key's incoming name, by its outgoing one."""
    rows = draft.table("GROUPBYS")
    if rows:
        draft.differs(
            "A document takes all of a key's rows; Talend took adjacent ones."
        )
    return {
        it.get("OUTPUT_COLUMN") or it["INPUT_COLUMN"]: it["INPUT_COLUMN"] for it in rows
    }


def keys_of(keys: dict[str, str]) -> list[tree.Node] | None:
    return [nodes.member("row", it) for it in dict.fromkeys(keys.values())] or None


def give_document(draft: Draft, field: str, made: str, keys: dict[str, str]) -> None:
    """Talend fills in only the document and the keys."""
    known = {**by_name(draft.incoming), made: Column(made, "String", False)}
    sources = {**keys, field: made}
    record = nodes.record(
        nodes.entry(name, nodes.member("row", it)) for name, it in sources.items()
    )
    columns = tuple(replace(known[it], name=name) for name, it in sources.items())
    if keys and all(name == it for name, it in sources.items()):
        draft.incoming = columns
    else:
        draft.add_columns(record, columns)
    draft.adapt(to=draft.schema() or columns)
    draft.gives(draft.incoming)


def document_name(draft: Draft, field: str) -> str:
    if not field:
        raise Untranslatable(f"{draft.component.kind} with no column to fill")
    return (
        draft.job.fresh(f"new_{field}") if field in by_name(draft.incoming) else field
    )
