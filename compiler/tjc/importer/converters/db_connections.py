"""Connections and their transactions."""

import re
from dataclasses import dataclass

from tjc.importer import java
from tjc.importer.converters.db_address import address, setting, word_for
from tjc.importer.converters.db_vendors import (
    for_each_vendor,
    read_usual_names,
    settings_of,
    vendor_of,
)
from tjc.importer.draft import Draft
from tjc.importer.model import Component, Link
from tjc.importer.parts import Part
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree
from tjc.syntax.printer import format_expression

# A data source is used only inside an ESB container, and the rest only help Studio.
IDLE_OPTIONS = (
    "SPECIFY_DATASOURCE_ALIAS",
    "useDataSource",
    "USE_COMMIT_CONTROL",
    "STANDARD_SYNTAX",
    "useAuth",
    "DISABLE_CBC_PROTECTION",
    "USE_TNS_FILE",
    "SHARE_IDENTITY_SETTING",
)
# A component keeps these even when it uses another's connection.
_OF_A_CONNECTION = ("AUTO_COMMIT", "useCustomRegion", "ACTIVE_DIR_AUTH", "USE_SSL")
_SETS_VALUES = re.compile(r"t(ContextLoad|SetGlobalVar|Java\w*|Prejob)")


@dataclass(frozen=True)
class Connection:
    name: tree.Name
    vendor: str  # Blank if only the running job knows it.
    schema_setting: str  # Java for the schema that tables are in.
    is_own: bool


def connection_for(
    draft: Draft,
    vendor: str | None = None,
    named_by: str = "CONNECTION",
    writes: bool = False,
) -> Connection:
    """The one that it names, or one that the job's components with its settings share."""
    read_usual_names(draft)
    vendor = vendor or vendor_of(draft.component) or ""
    if draft.flag("USE_EXISTING_CONNECTION"):
        opener = _opener(draft, named_by)
        draft.read.update(_OF_A_CONNECTION)
        if writes and not _is_committed(draft, opener):
            draft.differs(
                "What a job writes and never commits was lost in Talend without a word; "
                "here the job fails."
            )
        name = nodes.name(draft.job.names[opener.name])
        return Connection(
            name, vendor or _vendor_at(draft, opener), _schema(opener), False
        )
    options = address(draft, vendor)
    draft.read.add("AUTO_COMMIT")
    if (
        writes
        and draft.text("COMMIT_EVERY") == "0"
        and draft.component.kind.endswith("Row")
    ):
        options["auto_commit"] = True
    part = _described(draft, options)
    vendor = str(options.get("type", ""))
    return Connection(nodes.name(part.name), vendor, _schema(draft.component), True)


def _opener(draft: Draft, named_by: str) -> Component:
    found = draft.job.components.get(draft.text(named_by))
    if not found or not found.is_active:
        raise Untranslatable("a connection that the job lacks")
    return found


def _vendor_at(draft: Draft, opener: Component) -> str:
    other = Draft(draft.job, opener)
    read_usual_names(other)
    return str(address(other, "").get("type", ""))


def _schema(component: Component) -> str:
    values = settings_of(component).values
    if vendor_of(component) in ("mysql", "sqlite", "as400") or values.get("DBTYPE") in (
        "MYSQL",
        "SQLITE",
    ):
        return ""
    names = ("TABLESCHEMA", "SCHEMA_DB", "DB_SCHEMA")
    return next((values[it] for it in names if it in values), "")


def _described(draft: Draft, options: dict[str, object]) -> Part:
    def spelt(part: Part) -> dict[str, str]:
        return {name: format_expression(it) for name, it in part.options.items()}

    given = {name: nodes.node(it) for name, it in options.items() if it is not None}
    new = Part("tDBConnection", "", given)
    for part in (it for other in draft.job.drafts.values() for it in other.spare):
        if part.kind == new.kind and spelt(part) == spelt(new):
            return part
    stored = draft.text("PROPERTY:REPOSITORY_PROPERTY_TYPE")
    known = draft.job.project.source.connections
    wish = known.get(stored, "") * (
        draft.text("PROPERTY:PROPERTY_TYPE") == "REPOSITORY"
    )
    if not wish:
        word = word_for(options.get("database") or setting(draft, "DBNAME"))
        word = re.sub(
            r"(?i).*[/\\]|\.\w+$|[_.]?(database|db_?name|db|sid|file)$", "", word
        )
        wish = f"{word}_db" if word else "db"
    new.name = draft.job.fresh(wish)
    draft.spare.append(new)
    return new


def _naming(draft: Draft, opener: Component, role: str) -> list[Component]:
    return [
        it
        for it in draft.job.components.values()
        if it.is_active and re.search(f"({role})$", it.kind)
        if settings_of(it).values.get("CONNECTION") == opener.name
    ]


def _commits_by_itself(opener: Component) -> bool:
    """A JDBC connection does so unless it is told otherwise."""
    values = settings_of(opener).values
    return (
        values.get("IS_USE_AUTO_COMMIT") == "false"
        or values.get("AUTO_COMMIT") == "true"
    )


def _is_committed(draft: Draft, opener: Component) -> bool:
    role = "Commit|Close" if vendor_of(opener) == "oracle" else "Commit"
    is_shared = settings_of(opener).is_on("USE_SHARED_CONNECTION")
    return is_shared or _commits_by_itself(opener) or bool(_naming(draft, opener, role))


@converts(
    for_each_vendor("Connection", snowflake=True),
    "tDBConnection",
    ignores=(*IDLE_OPTIONS, "AUTO_COMMIT", "IS_USE_AUTO_COMMIT"),
)
def _connection(draft: Draft) -> None:
    read_usual_names(draft)
    job, name = draft.job, draft.component.name
    options = address(draft, vendor_of(draft.component) or "")
    options["auto_commit"] = _commits_by_itself(draft.component)
    if draft.flag("USE_SHARED_CONNECTION"):
        shared = setting(draft, "SHARED_CONNECTION_NAME")
        options["shared"] = shared and java.as_text(shared)
    if any(name in (it.source, it.target) for it in job.links):
        draft.add("tDBConnection", **options)
        return
    # If no link touched it, each flow would have a transaction of its own.
    if any(_SETS_VALUES.fullmatch(it.kind) for it in job.components.values()) or any(
        it.kind == "tPrejob" for other in job.drafts.values() for it in other.parts
    ):
        draft.add("tPython", code="pass")
    else:
        draft.add("tPrejob")
    draft.append(draft.made("tDBConnection", **options), "on_component_ok")


def _leading_to(draft: Draft, name: str) -> list[Link]:
    """The links on all the ways that lead to a component."""
    found = [it for it in draft.job.links if it.target == name]
    for link in found:
        found += [
            it for it in draft.job.links if it.target == link.source and it not in found
        ]
    return found


def _may_be_closed(draft: Draft, opener: Component) -> bool:
    """Whether a commit could find its connection closed, or never opened."""
    own, opening = (_leading_to(draft, it.name) for it in (draft.component, opener))
    before = {it.source for it in own}
    if opener.name not in before and any(it.connector == "RUN_IF" for it in opening):
        return True
    repeats = any(it.connector == "ITERATE" and it not in opening for it in own)
    kinds = {draft.job.components[it].kind for it in before}
    for other in _naming(draft, opener, "Commit|Rollback|Close"):
        if other.kind.endswith("Close") or settings_of(other).is_on("CLOSE"):
            if other is draft.component:
                is_earlier = repeats
            else:
                is_earlier = (
                    other.name in before
                    or other.kind.endswith("Commit")
                    or "tPostjob" in kinds
                )
            if is_earlier:
                return True
    return False


def _ending(draft: Draft, opener: Component, kind: str, close: bool) -> None:
    if close and draft.inputs:
        close = False
        draft.differs(
            "A commit or rollback that gets rows leaves its connection open; "
            "Talend closed it after the first row."
        )
    draft.add(
        kind,
        connection=nodes.name(draft.job.names[opener.name]),
        close=close or None,
        if_open=(kind == "tDBCommit" and _may_be_closed(draft, opener)) or None,
    )


@converts(
    for_each_vendor("Commit|Rollback|Close", snowflake=True),
    *("tDBCommit", "tDBRollback", "tDBClose"),
)
def _end(draft: Draft) -> None:
    read_usual_names(draft)
    close, kind = draft.flag("CLOSE", True), draft.component.kind
    opener = draft.job.components.get(draft.text("CONNECTION"))
    if not opener or not opener.is_active:
        idle = (
            draft.add("tReplicate")
            if draft.inputs
            else draft.add("tPython", code="pass")
        )
        idle.comments.append(
            f"In Talend, a {kind} that had no connection, and did nothing."
        )
    elif not kind.endswith("Close"):
        _ending(
            draft,
            opener,
            "tDBCommit" if kind.endswith("Commit") else "tDBRollback",
            close,
        )
    elif vendor_of(opener) == "oracle" and not _commits_by_itself(opener):
        _ending(draft, opener, "tDBCommit", True)
        draft.parts[0].comments.append("Oracle's JDBC driver commits when it closes.")
    else:
        _ending(draft, opener, "tDBClose", False)
