"""Writes small projects as Talend Studio stores them."""

from dataclasses import dataclass, field
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import tjc

_STYLES = {
    "SUBJOB_OK": 1,
    "COMPONENT_OK": 3,
    "SUBJOB_ERROR": 4,
    "COMPONENT_ERROR": 5,
    "RUN_IF": 6,
    "ITERATE": 7,
    "SYNCHRONIZE": 12,
    "PARALLELIZE": 13,
}
_PRIMITIVES = {
    "int": "Integer",
    "char": "Character",
    **{it: it.title() for it in ("long", "double", "float", "boolean")},
}


def add_settings(owner, settings):
    """A bool is a check box, a list of dicts a table, and a name with PASS in it a password."""
    for name, value in settings.items():
        parameter = SubElement(owner, "elementParameter", name=name, field="TEXT")
        if isinstance(value, list):
            parameter.set("field", "TABLE")
            for key, cell in (it for row in value for it in row.items()):
                SubElement(parameter, "elementValue", elementRef=key, value=_text(cell))
        else:
            kind = (
                "CHECK"
                if isinstance(value, bool)
                else "PASSWORD" if "PASS" in name else "TEXT"
            )
            parameter.attrib.update(field=kind, value=_text(value))


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def add_columns(metadata, columns):
    """As in "id int key=true, day Date pattern=dd/MM/yyyy"; `~` is a space."""
    for column in filter(None, map(str.split, columns.split(", "))):
        name, kind, *more = column
        said = {
            key: value.replace("~", " ")
            for key, _, value in (it.partition("=") for it in more)
        }
        if "pattern" in said:
            said["pattern"] = f'"{said["pattern"]}"'
        nullable = _text(kind not in _PRIMITIVES)
        SubElement(
            metadata,
            "column",
            {
                "name": name,
                "type": f"id_{_PRIMITIVES.get(kind, kind)}",
                "nullable": nullable,
                **said,
            },
        )


@dataclass
class TalendJob:
    name: str
    folder: str = ""
    version: str = "0.1"
    root: Element = field(
        default_factory=lambda: Element("ProcessType", defaultContext="Default")
    )
    is_deleted: bool = False

    def context(self, environment="Default", group="", **variables):
        """Each is a text, or a type and a text."""
        context = SubElement(self.root, "context", name=environment)
        for name, value in variables.items():
            kind, text = value if isinstance(value, tuple) else ("String", value)
            SubElement(
                context,
                "contextParameter",
                name=name,
                type=f"id_{kind}",
                value=text,
                repositoryContextId=group,
            )

    def settings(self, **settings):
        add_settings(SubElement(self.root, "parameters"), settings)

    def add(self, kind, columns=None, /, data=None, **settings):
        """Gives its unique name. `columns` is a text, or texts by (connector, name)."""
        name = f"{kind}_{sum(it.get('componentName') == kind for it in self.root) + 1}"
        node = SubElement(
            self.root,
            "node",
            componentName=kind,
            posX=str(100 * len(self.root)),
            posY="0",
        )
        add_settings(node, {"UNIQUE_NAME": name, **settings})
        schemas = (
            {("FLOW", name): columns} if isinstance(columns, str) else columns or {}
        )
        for key, listed in schemas.items():
            connector, label = (
                key if isinstance(key, tuple) else (key, name if key == "FLOW" else key)
            )
            add_columns(
                SubElement(node, "metadata", connector=connector, name=label), listed
            )
        if data:
            node.append(fromstring(data))
        return name

    def link(
        self,
        source,
        target,
        connector="FLOW",
        name=None,
        output=None,
        lookup=False,
        order=None,
        **settings,
    ):
        style = 8 if lookup else 10 if order else _STYLES.get(connector, 0)
        rows = sum(it.tag == "connection" for it in self.root) + 1
        link = SubElement(
            self.root,
            "connection",
            connectorName=connector,
            label=name or output or ("If" if connector == "RUN_IF" else f"row{rows}"),
            source=source,
            target=target,
            metaname=output or source,
            lineStyle=str(style),
            mergeOrder=str(order or 0),
        )
        add_settings(link, settings)

    def chain(self, *names):
        """Row links, called row1, row2, ... by their place among all the job's links."""
        for source, target in pairwise(names):
            self.link(source, target)


class TalendProject:
    """Kept in `talend/` of a test's project; imported into `jobs/`. A job's id is `_` and its name."""

    def __init__(self, project):
        self.project, self.jobs = project, []

    def job(self, name="Test", **details):
        self.jobs.append(TalendJob(name, **details))
        return self.jobs[-1]

    def item(self, path, content, name, is_deleted=False):
        self.project.write(f"talend/SHOP/{path}.item", content)
        root = Element("XMI")
        SubElement(root, "Property", id=f"_{name}", label=name)
        SubElement(root, "ItemState", deleted=_text(is_deleted))
        self.project.write(f"talend/SHOP/{path}.properties", tostring(root))

    def routine(self, name, java):
        self.item(f"code/routines/{name}_0.1", java, name)

    def save(self):
        for job in self.jobs:
            kind = "joblets" if job.root.tag == "JobletProcess" else "process"
            self.item(
                f"{kind}/{job.folder}/{job.name}_{job.version}",
                tostring(job.root),
                job.name,
                job.is_deleted,
            )

    def imported(self):
        """Each job's outcome, by its name."""
        self.save()
        report = tjc.import_project(
            self.project.folder / "talend", self.project.folder / "jobs", overwrite=True
        )
        return {job.name: job for job in report.jobs}

    def source(self, name="Test"):
        return self.project.read(f"jobs/{self.imported()[name].output}")

    def run(self, name="Test", *arguments, **options):
        job = self.imported()[name]
        path = self.project.folder / "jobs" / str(job.output)
        assert (
            job.status == "converted"
        ), f"{job.todos}\n{job.output and path.read_text()}"
        tjc.compile(path, engine=self.project.engine).write(
            self.project.folder / "build"
        )
        return self.project.run(name, *arguments, **options)

    def output(self, name="Test", *arguments, **options):
        done = self.run(name, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout
