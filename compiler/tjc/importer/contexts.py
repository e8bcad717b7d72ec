"""Context variables, their groups, and the secrets that stand for passwords."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from tjc.importer.columns import has_our_type, our_type
from tjc.importer.model import Environments, Process, Variable
from tjc.importer.values import Untranslatable, Value
from tjc.ir.jobs import DEFAULT_ENVIRONMENT
from tjc.runtime import date_patterns, failure
from tjc.syntax import nodes, tree
lazy from tjc.importer.job import JobConversion

_DATE_PATTERN = "yyyy-MM-dd HH:mm:ss"
_TEXT_TYPES = ("Directory", "File", "List Of Value", "Password", "Resource")
_SECRET_WORD = re.compile(
    r"(?i).*(passw(or)?d|passwort|passphrase|pwd|pswd|secret|apikey|contrase).*"
    r"|(db|s?ftp|sql|mail|smtp|user)?(pass|pw)|psw|mdp|senha|token"
)
# After such a word, a variable only says something about a secret.
_ABOUT_A_SECRET = re.compile(
    r"(?i)file(name)?|path|dir|folder|url|name|type|count|expiry"
)
_SECRET_PHRASE = r"(?i)(api|access)[_.-]?key(?![_.-]?id)|mot[_ ]?de[_ ]?passe"
# A password inside a text, as in user:password@host, ;password=..., JSON or XML.
EMBEDDED_PASSWORD = re.compile(
    r"(?i)((?:password|passwd|\bpwd|secret(?:_access_key)?)"
    r"(?:=|\\?\"\s*:\s*\\?\"|>(?=[^<\s\"]+</))"
    r"|\b(?:thin|oci8?):\w+/|://[^/\s:@\"]+:(?=[^/\s@\"]+@)|\bBearer (?=[\w.=-]{16}))"
    r"(?!\?|%s|\$?\{)((?:(?!</|\\\")[^&;\s\"'@])+)"
)
_JOINED = re.compile(r"\+[\s(]*context\.(\w+)|\bcontext\.(\w+)(?=[\s)]*\+)")


class ContextFacts:
    """What the whole project does with each name, since values pass between jobs by name."""

    def __init__(self, processes: Iterable[Process]) -> None:
        self.secrets: set[str] = set()
        self.assigned: set[str] = set()  # These may be given None.
        self.joined: set[str] = set()  # Into a text.
        for process in processes:
            self.joined.update(map("".join, _JOINED.findall(process.java)))
            self.assigned.update(
                re.findall(r"\bcontext\s*\.\s*(\w+)\s*=(?!=)", process.java)
            )
            for variable in (
                it for each in process.environments.values() for it in each
            ):
                if holds_password(variable):
                    self.secrets.add(variable.name)
            for settings in (it.settings for it in process.components.values()):
                rows = settings.tables.get("CONTEXTPARAMS", [])
                self.assigned.update(
                    it.get("PARAM_NAME_COLUMN", "")
                    for it in rows
                    if not it.get("PARAM_VALUE_COLUMN", "").startswith('"')
                )
                for name, field in settings.fields.items():
                    if field == "PASSWORD":
                        self.secrets.update(
                            re.findall(r"context\.(\w+)", settings.values.get(name, ""))
                        )


def holds_password(variable: Variable) -> bool:
    if variable.type == "Password" or EMBEDDED_PASSWORD.search(variable.value):
        return True
    is_key = "PRIVATE KEY-----" in variable.value
    return variable.type == "String" and (is_key or is_secret_name(variable.name))


def is_secret_name(name: str) -> bool:
    words = re.findall(
        r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+",
        re.sub(_SECRET_PHRASE, "_secret_", name),
    )
    return any(map(_SECRET_WORD.fullmatch, words)) and not _ABOUT_A_SECRET.fullmatch(
        words[-1]
    )


@dataclass(frozen=True)
class Declared:
    name: str
    type: str  # Java's.
    optional: bool
    secret: bool
    values: tuple[tuple[str, object], ...]  # By environment.
    comment: str


def declared(environments: Environments, facts: ContextFacts) -> dict[str, Declared]:
    found = {}
    tables = {name: {it.name: it for it in each} for name, each in environments.items()}
    for variable in (it for each in environments.values() for it in each):
        if (name := variable.name) and name not in found:
            kind = "String" if variable.type in _TEXT_TYPES else variable.type
            kind = kind if has_our_type(kind) else "Object"
            secret = name in facts.secrets and kind == "String"
            values = {
                env: None if secret else _value(it.get(name), kind)
                for env, it in tables.items()
            }
            is_needed = secret and name in facts.joined  # Unset, it would be "null".
            optional = name in facts.assigned or (
                None in values.values() and not is_needed
            )
            comment = "" if secret else variable.comment
            found[name] = Declared(
                name, kind, optional, secret, tuple(sorted(values.items())), comment
            )
    return found


def _value(variable: Variable | None, kind: str) -> object:
    """As a job reads it when it starts: what it cannot read is null."""
    if variable is None or variable.value == "<TALEND_NULL>":
        return None
    text = variable.value
    if variable.type == "List Of Value":
        text = text.partition(";")[0]
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1]
    match our_type(kind):
        case "str" if kind != "Character":
            return text
        case "str" | "object":
            return (text.strip("'")[:1] if kind == "Character" else text) or None
        case "bool":
            return text.lower() in ("true", "1") if text else None
        case "int":
            return int(text) if re.fullmatch(r"[+-]?[0-9]{1,18}", text) else None
        case "float" | "decimal":
            return (
                Decimal(text)
                if re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?([eE]-?[0-9])?", text)
                else None
            )
    pattern, _, moment = text.rpartition(";")
    try:
        found: datetime = date_patterns.date_pattern(
            f"java:{pattern or _DATE_PATTERN}"
        ).parse(moment)
    except failure.BadValue:
        return None
    return found.isoformat(" ")


def context_block(
    variables: Iterable[Declared],
    environments: Iterable[str],
    base: str,
    comments: dict[tree.Node, list[str]],
) -> tree.ContextBlock:
    """`base` is the environment whose values are the defaults."""
    entries: list[tree.Entry | tree.Environment] = []
    changes: dict[str, dict[str, object]] = {
        it: {} for it in environments if it != DEFAULT_ENVIRONMENT
    }
    for variable in variables:
        values, kind = dict(variable.values), (
            "secret" if variable.secret else our_type(variable.type)
        )
        default = values.get(base)
        node = (
            nodes.call("getenv", variable.name.upper())
            if variable.secret
            else nodes.node(default)
        )
        kind_name = nodes.type_name(
            kind, optional=variable.optional and kind != "object"
        )
        is_unset = default is None and not variable.secret
        entries.append(
            nodes.entry(variable.name, None if is_unset else node, kind_name)
        )
        comments[entries[-1]] = [variable.comment] if variable.comment.strip() else []
        for name, changed in changes.items():
            if values.get(name, default) != default:
                changed[variable.name] = values[name]
    for name, changed in changes.items():
        record = nodes.record(
            nodes.entry(key, nodes.node(it)) for key, it in changed.items()
        )
        entries.append(tree.Environment(nodes.NOWHERE, nodes.name(name), record))
    return tree.ContextBlock(nodes.NOWHERE, tuple(entries))


def base_environment(environments: Environments, default: str) -> str:
    return next(
        (
            it
            for it in (DEFAULT_ENVIRONMENT, default, *environments)
            if it in environments
        ),
        default,
    )


class JobContext:
    def __init__(self, job: JobConversion) -> None:
        self.job, self.environments = job, job.process.environments
        self.variables = declared(self.environments, job.project.context_facts)

    def value(self, name: str) -> Value:
        if (found := self.variables.get(name)) is None:
            raise Untranslatable("a context variable that the job lacks")
        return Value(
            nodes.member("context", name),
            found.type,
            found.optional,
            found.secret,
            found.type == "Object",
        )

    def password(self, name: str, in_text: bool = False) -> Value:
        """A secret of its own for a password that was typed into a component.

        One that stands in a text must be set, or the text would hold "null".
        """
        secret = Declared(name, "String", not in_text, True, (), "")
        self.variables.setdefault(name, secret)
        return self.value(name)

    @property
    def secrets(self) -> list[str]:
        return [it.name.upper() for it in self.variables.values() if it.secret]

    def statements(self) -> list[tree.UseContext | tree.ContextBlock]:
        """A group is used where the job's copy of it, which is what ran, is still the same."""
        job, own = self.job, dict(self.variables)
        base = base_environment(self.environments, job.process.default_environment)
        found: list[tree.UseContext | tree.ContextBlock] = []
        for key in dict.fromkeys(
            it.group for each in self.environments.values() for it in each
        ):
            group = job.project.context_group(key)
            if (
                group
                and group.base == base
                and all(_same(own.get(k), it) for k, it in group.variables.items())
            ):
                own = {
                    name: it for name, it in own.items() if name not in group.variables
                }
                found.append(tree.UseContext(nodes.NOWHERE, nodes.name(group.name)))
                job.imports.add(job.project.use_group(group))
        if own or (not found and self.environments.keys() - {DEFAULT_ENVIRONMENT}):
            found.append(
                context_block(own.values(), self.environments, base, job.comments)
            )
        return found


def _same(ours: Declared | None, theirs: Declared) -> bool:
    return ours is not None and (ours.type, ours.values) == (theirs.type, theirs.values)


@dataclass(frozen=True)
class Group:
    name: str
    variables: dict[str, Declared]
    environments: tuple[str, ...]
    base: str
    description: str
