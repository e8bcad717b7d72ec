"""Builds the flows of Talend jobs that have row components."""

from xml.etree.ElementTree import Element, SubElement, tostring

from talend_files import add_columns


def source(job, columns, *lines):
    content = "\n".join(lines)
    return job.add(
        "tFixedFlowInput",
        columns,
        USE_SINGLEMODE=False,
        USE_INLINECONTENT=True,
        INLINECONTENT=content,
    )


def log(job, component, columns, connector="FLOW", separator="|", **link):
    target = job.add("tLogRow", columns, FIELDSEPARATOR=f'"{separator}"')
    job.link(component, target, connector, **link)


def table(name, columns="", *java, **attributes):
    """Of a tMap: the Java of its first columns, and attributes such as `reject=True`."""
    if "filter" in attributes:
        attributes["expressionFilter"] = attributes.pop("filter")
        attributes["activateExpressionFilter"] = True
    said = {key: "true" if it is True else it for key, it in attributes.items()}
    element = Element("table", name=name, **said)
    add_columns(element, columns)
    for entry, text in zip(element, [*java, *[""] * len(element)]):
        entry.tag = "mapperTableEntries"
        entry.set("expression", text)
    return element, columns


def add_map(job, main, outputs, lookups=(), variables=None, unlinked=(), **settings):
    """`main` and each lookup are a component and its table. Each output is printed."""
    data = Element("nodeData")
    sides = {
        "input": [it for _, it in (main, *lookups)],
        "var": [variables] if variables else [],
        "output": [*outputs, *unlinked],
    }
    for side, tables in sides.items():
        for element, _ in tables:
            SubElement(data, f"{side}Tables", element.attrib).extend(element)
    own = [it for it in sides["output"] if not it[0].get("isJoinTableOf")]
    schemas = {("FLOW", it.get("name")): columns for it, columns in own}
    mapping = job.add("tMap", schemas, data=tostring(data), **settings)
    for component, (element, _) in (main, *lookups):
        is_lookup = element is not main[1][0]
        job.link(component, mapping, name=element.get("name"), lookup=is_lookup)
    for element, columns in (it for it in own if it in outputs):
        name = element.get("name")
        log(job, mapping, columns, separator=f"<{name}>", output=name)


def printed(output):
    """The rows of each of `add_map`'s outputs, which need two columns or more."""
    rows = {}
    for line in output.splitlines():
        name = line.partition("<")[2].partition(">")[0]
        rows.setdefault(name, []).append(line.replace(f"<{name}>", "|"))
    return rows
