"""Components that keep rows in memory: hashes, and the job's buffer."""

from dataclasses import replace

from tjc.importer.columns import has_our_type, schema_of, type_of
from tjc.importer.converters.row_steps import fields, fill, settle
from tjc.importer.draft import Draft
from tjc.importer.model import Columns, Component
from tjc.importer.projections import as_declared, copied, field
from tjc.importer.registry import converts
from tjc.importer.through_text import by_position
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes

_KEEPS = {"KEEP_FIRST": "first", "KEEP_LAST": "last"}


def _active(draft: Draft, kind: str) -> list[Component]:
    return [
        it for it in draft.job.components.values() if it.kind == kind and it.is_active
    ]


def _owner(draft: Draft, component: Component) -> Component:
    """The tHashOutput that made the store which a component uses."""
    outputs = {it.name: it for it in _active(draft, "tHashOutput")}
    while component.settings.is_on("LINK_WITH") or component.kind != "tHashOutput":
        linked = outputs.pop(component.settings.values.get("LIST", ""), None)
        if not linked or not component.settings.is_on("LINK_WITH"):
            raise Untranslatable(f"a {component.kind} that names no tHashOutput")
        component = linked
    return component


def _stored(component: Component) -> Columns:
    columns = as_declared(next((it.columns for it in component.metadata), ()))
    return tuple(replace(it, pattern=None) for it in columns)


def _conform(draft: Draft, columns: Columns, is_shared: bool) -> None:
    """Several components fill one store only if their types are just the same."""
    fill(draft, copied(draft.incoming, columns))
    retyped = [
        nodes.entry(it.name, field(old).node, type_of(it))
        for it, old in zip(columns, draft.incoming)
        if is_shared and (has_our_type(it.type) or it.type != old.type)
        if it.optional != old.optional or it.type != old.type or it.type == "BigDecimal"
    ]
    if retyped:
        draft.add_columns(nodes.record([nodes.star(), *retyped]), columns)


@converts(
    "tHashOutput", ignores=["LINK_WITH", "APPEND", "HASH_KEY_FROM_INPUT_CONNECTOR"]
)
def _hash_output(draft: Draft) -> None:
    owner, others = _owner(draft, draft.component), _active(draft, "tHashOutput")
    is_shared = sum(_owner(draft, it) is owner for it in others) > 1
    links = draft.inputs if draft.flag("HASH_KEY_FROM_INPUT_CONNECTOR") else []
    keyed = [it for link in links for it in draft.job.declared_columns(link)]
    keys = [it.name for it in keyed if it.key] or [
        it.name for it in draft.schema() if it.key
    ]
    keep = _KEEPS.get(draft.text("KEYS_MANAGEMENT")) if keys else None
    _conform(draft, _stored(owner), is_shared)
    if owner is not draft.component:
        draft.add(
            "tHashOutput", link=nodes.name(draft.job.names[owner.name]), append=True
        )
    else:
        part = draft.add("tHashOutput", keep=keep, by=fields(keys) if keep else None)
        # Said even if False, as an output in a loop must.
        part.options["append"] = nodes.node(draft.flag("APPEND", True))


@converts("tHashInput", ignores=["LINK_WITH"])
def _hash_input(draft: Draft) -> None:
    owner = _owner(draft, draft.component)
    store = nodes.name(draft.job.names[owner.name])
    draft.add("tHashInput", store=store, clear=draft.flag("RELEASE_CACHE"))
    draft.incoming = _stored(owner)
    settle(draft)
    draft.gives(draft.incoming)


@converts("tBufferOutput")
def _buffer_output(draft: Draft) -> None:
    """Talend's buffer holds text, by position."""
    outputs = _active(draft, "tBufferOutput")
    own, first = _stored(draft.component), _stored(outputs[0])
    if any(it.type == "BigDecimal" and it.precision is not None for it in own):
        draft.adapt("scale")
    if [it.name for it in own] != [it.name for it in first]:
        fill(draft, copied(draft.incoming, own))
        by_position(draft, draft.schema(), first)
    _conform(draft, first, len(outputs) > 1)
    if any(it.type == "Date" for it in own):
        draft.differs(
            "A date stays whole in the buffer; Talend kept only what its pattern shows."
        )
    draft.add("tBufferOutput")


@converts("tBufferInput")
def _buffer_input(draft: Draft) -> None:
    outputs, columns = _active(draft, "tBufferOutput"), as_declared(draft.schema())
    if any(
        it.settings.is_on("PROPAGATE_CHILD_RESULT") for it in _active(draft, "tRunJob")
    ):
        raise Untranslatable("a tBufferInput in a job whose child adds to its buffer")
    if outputs:
        draft.add("tBufferInput")
        draft.incoming = _stored(outputs[0])
        by_position(draft, outputs[0].metadata[0].columns)
        columns = draft.incoming
    else:
        part = draft.add("tFixedFlowInput", schema=schema_of(columns), rows=[])
        part.comments.append("Nothing fills this job's buffer.")
    draft.gives(columns)
