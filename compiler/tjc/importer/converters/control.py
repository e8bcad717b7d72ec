"""Components that decide when others run."""

import re
from dataclasses import replace

from tjc.importer import java
from tjc.importer.columns import by_name, our_type, schema_of, type_of, unset_value
from tjc.importer.contexts import holds_password
from tjc.importer.converters.action_settings import seconds_from, then, typed_in_secret
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.links import repeats
from tjc.importer.model import Variable
from tjc.importer.registry import converts
from tjc.importer.shape import loop_counter, repeated_by
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes


@converts("tPrejob|tPostjob")
def _marker(draft: Draft) -> None:
    draft.add(draft.component.kind)


@converts("tParallelize")
def _parallelize(draft: Draft) -> None:
    dies = draft.flag("DIE_ON_ERROR")
    if not draft.is_linked("PARALLELIZE"):
        for link in (it for it in draft.outputs if it.connector == "SYNCHRONIZE"):
            link.connector = "COMPONENT_OK"
        return
    waits_for_all = draft.text("WAIT_FOR", "All").lower() == "all"
    draft.add(
        "tParallelize", wait=None if waits_for_all else "first", die_on_error=dies
    )
    if dies:
        draft.differs(
            "When a parallel branch fails, the others finish; Talend killed them."
        )


@converts("tLoop")
def _loop(draft: Draft) -> None:
    draft.read.update(("FORLOOP", "INCREASE"))
    (_while if draft.flag("WHILELOOP") else _for)(draft)


def _for(draft: Draft) -> None:
    start, stop, step = (draft.value(it, "long") for it in ("FROM", "TO", "STEP"))
    if not start or not stop or not step or step.constant == 0:
        raise Untranslatable("a tLoop with no bounds or step")
    rises, size = draft.flag("INCREASE", True), step.constant
    is_contrary = isinstance(size, int) and (size > 0) != rises
    if is_contrary or _is_changed_in_loop(draft, draft.text("TO")):
        current = nodes.member(draft.name, "CURRENT_VALUE")
        test = nodes.compare(current, "<=" if rises else ">=", stop)
        draft.add("tLoop", start=start, step=step, condition=test)
    else:
        draft.add("tLoop", start=start, stop=stop, step=step)


def _is_changed_in_loop(draft: Draft, bound: str) -> bool:
    """Java evaluates a loop's bound before each pass."""
    job, forms = draft.job, []
    for name in re.findall(r"\bcontext\.(\w+)", bound):
        forms.append(rf"\bcontext\.{name}\s*(?:[-+*/]?=(?!=)|\+\+|--)")
    for key in map(re.escape, re.findall(r'\.get\(\s*("[^"]*")', bound)):
        forms.append(rf"\.put\(\s*{key}|^{key}$")
    inner = (
        job.components[it].settings
        for it in repeated_by(job.links, draft.component.name)
    )
    return any(
        re.search(form, text)
        for settings in inner
        for text in (
            *settings.values.values(),
            *(
                row.get("KEY", "")
                for table in settings.tables.values()
                for row in table
            ),
        )
        for form in forms
    )


def _while(draft: Draft) -> None:
    name, first = loop_counter(draft.component)
    change, start, step = draft.text("ITERATION").rstrip("; "), None, None
    if name and change:
        start, step = draft.java(first, "long"), _step(draft, name, change)
    elif change or draft.text("DECLARATION"):
        raise Untranslatable("a while loop whose variable is no counter")
    condition = draft.java(draft.text("CONDITION") or "true", "boolean")
    draft.add("tLoop", start=start, step=step, condition=condition)


def _step(draft: Draft, name: str, change: str) -> int:
    form = (
        rf"(?:{name}([+-])\1|([+-])\2{name})|{name}(?:([+-])=|={name}([+-]))([1-9]\d*)"
    )
    if not (found := re.fullmatch(form, "".join(change.split()))):
        raise Untranslatable("a while loop whose variable is no counter")
    return int(next(filter(None, found.groups())) + (found[5] or "1"))


@converts("tInfiniteLoop")
def _infinite_loop(draft: Draft) -> None:
    draft.add("tInfiniteLoop", seconds=seconds_from(draft.value("WAIT_MS", "long")))


@converts("tForeach")
def _foreach(draft: Draft) -> None:
    values = [revealed(draft.java(it["VALUE"])) for it in draft.table("VALUES")]
    if not values:
        draft.add("tLoop", stop=0)
        return
    draft.add("tForeach", values=values)


@converts("tSleep")
def _sleep(draft: Draft) -> None:
    draft.add("tSleep", seconds=draft.value("PAUSE", None))


@converts("tFlowToIterate")
def _flow_to_iterate(draft: Draft) -> None:
    if not draft.flag("DEFAULT_MAP", True):
        link = draft.inputs[0].name
        _set_keys(
            draft, [(it["KEY"], f"{link}.{it['VALUE']}") for it in draft.table("MAP")]
        )
    draft.add("tFlowToIterate")


@converts("tSetGlobalVar")
def _set_global_var(draft: Draft) -> None:
    rows = draft.table("VARIABLES")
    _set_keys(draft, [(it.get("KEY", ""), it.get("VALUE", "")) for it in rows])


def _set_keys(draft: Draft, pairs: list[tuple[str, str]]) -> None:
    values: dict[str, Value] = {}
    for key_code, code in pairs:
        key = java.translate(key_code, draft.around).constant
        if not isinstance(key, str) or not key:
            raise Untranslatable("a computed key of globalMap")
        if key in values:
            then(draft, "tSetGlobalVar", values=values)
            values = {}
        draft.job.state.own_key(key)
        value = draft.java(code or "null")
        text = value.constant
        if (
            text
            and isinstance(text, str)
            and holds_password(Variable(key, "String", text))
        ):
            value = typed_in_secret(draft, key)
        values[key] = revealed(value)
    if values:
        then(draft, "tSetGlobalVar", values=values)


@converts("tIterateToFlow")
def _iterate_to_flow(draft: Draft) -> None:
    declared = by_name(draft.schema())
    codes = {
        it.get("SCHEMA_COLUMN"): it.get("VALUE", "") for it in draft.table("MAPPING")
    }
    entries, columns = [], []
    for name, column in declared.items():
        code = codes.get(name, "").strip()
        value = revealed(draft.java(code, column.type)) if code else None
        is_plain = value and not value.is_object and value.type != "null"
        columns.append(
            replace(
                column,
                pattern=None,
                optional=value.optional if value and is_plain else column.optional,
            )
        )
        is_typed = not is_plain or our_type(column.type) in ("float", "object")
        node = nodes.node(value or unset_value(column))
        entries.append(
            nodes.entry(name, node, type_of(columns[-1]) if is_typed else None)
        )
    if not entries:
        raise Untranslatable("a schema with no columns")
    row = nodes.record(entries)
    if _is_repeated(draft):
        draft.add("tIterateToFlow", values=row)
    else:
        draft.add("tFixedFlowInput", rows=[row])
    draft.gives(tuple(columns))


def _is_repeated(draft: Draft) -> bool:
    job = draft.job
    links = (it for it in job.links if it.target == draft.component.name)
    return any(
        it.connector == "ITERATE" and repeats(job.drafts[it.source]) for it in links
    )


@converts("NoRows", "tFixedFlowInput")
def _no_rows(draft: Draft) -> None:
    """What feeds a component that Talend started with no row link."""
    draft.add("tFixedFlowInput", schema=schema_of(draft.schema()), rows=[])
