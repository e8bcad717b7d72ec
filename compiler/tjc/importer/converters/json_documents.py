"""JSON, in files and in columns."""

import re

from tjc.importer.converters.document_paths import (
    Paths,
    add_extractor,
    add_file_reader,
    may_have_paths,
    paths_of,
)
from tjc.importer.converters.document_trees import (
    Spot,
    document_name,
    give_document,
    group_keys,
    keys_of,
    spots_of,
)
from tjc.importer.converters.file_rows import add_writer
from tjc.importer.converters.file_settings import (
    encoding_of,
    file_of,
    name_ending,
    no_compression,
    number_marks,
)
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

# An array's items, or an object itself: XPath's steps go through both alike.
_EACH = "[?(@)]"
_HINTS = ("class", "type")  # Attributes that only say how to write their element.


def _keys(path: str) -> tuple[int, list[str]]:
    """How far an XPath goes up, and its names."""
    if not re.fullmatch(r"/?(\.\.?(/|$))*([^\W\d][\w-]*(/|$))*", path):
        raise Untranslatable("an XPath into JSON that is more than names")
    steps = path.split("/")
    return steps.count(".."), [it for it in steps if it.strip(".")]


def _from_xpaths(draft: Draft, table: str) -> tuple[str, Paths]:
    loop, paths = _keys(str(draft.constant("LOOP_QUERY", "/")))[1], {}
    for name, path in paths_of(draft, table).items():
        up, keys = _keys(path)
        if up > len(loop):
            raise Untranslatable("an XPath that leads out of its JSON")
        start = "$." if path.startswith("/") and keys else "../" * up
        paths[name] = start + f"{_EACH}.".join(keys) or "."
    draft.differs("A path that finds a JSON array gives all of it, not its first item.")
    return ".".join(["$", *([f"{_EACH}.".join(loop)] if loop else [])]), paths


def _from_jsonpaths(draft: Draft, table: str) -> tuple[object, Paths]:
    paths = paths_of(draft, table)
    if draft.flag("USE_LOOP_AS_ROOT", True):
        paths = {
            name: re.sub(r"^\$\.?(?!\.)|^\$", "", it) or "."
            for name, it in paths.items()
        }
    return draft.value("JSON_LOOP_QUERY") or "$", paths


def _search(draft: Draft, xpaths: str, jsonpaths: str) -> tuple[object, Paths]:
    way = draft.text("READ_BY") or "XPATH"
    if way == "XPATH":
        return _from_xpaths(draft, xpaths)
    return _from_jsonpaths(draft, jsonpaths)


def _from_lists(draft: Draft) -> tuple[object, Paths]:
    """Talend sets each column's matches side by side, which one shared loop does too."""
    parts = {
        name: it.rpartition("[*]") for name, it in paths_of(draft, "MAPPING").items()
    }
    loops = {head + star for head, star, _ in parts.values()}
    if len(loops) > 1 or any(re.search(r"\.\.|[*?:,]", it[2]) for it in parts.values()):
        raise Untranslatable("JSON paths that share no loop")
    draft.differs("A key that a JSON item lacks is None; Talend moved later values up.")
    paths = {name: it[2].removeprefix(".") or "." for name, it in parts.items()}
    return loops.pop() or "$", paths


@converts("tFileInputJSON", ignores=["CHECK_DATE", "USE_NASHORN", "USE_LOOP_AS_ROOT"])
def _read(draft: Draft) -> None:
    file, by_xpath = file_of(draft), draft.flag("READBYXPATH")
    if draft.text("READ_BY", "XPATH" * by_xpath) in ("XPATH", "JSONPATH"):
        loop, paths = _search(draft, "MAPPINGXPATH", "MAPPING_JSONPATH")
    else:
        loop, paths = _from_lists(draft)
    options = {
        "file": file,
        "loop": loop,
        "sparse": True,
        "encoding": encoding_of(draft, "utf-8"),
        **number_marks(draft),
        "compression": no_compression(file),
    }
    add_file_reader(draft, "tFileInputJSON", paths, options)


@converts(
    "tExtractJSONFields", ignores=["SPLIT_LIST", "USE_NASHORN", "USE_LOOP_AS_ROOT"]
)
def _extract(draft: Draft) -> None:
    loop, paths = _search(draft, "MAPPING", "MAPPING_4_JSONPATH")
    options = {"loop": loop, "sparse": True}
    add_extractor(
        draft, "tExtractJSONFields", draft.text("JSONFIELD"), paths, lambda _: options
    )


@converts("tFileOutputJSON", ignores=["CREATE"])
def _write(draft: Draft) -> None:
    file, is_bare = file_of(draft), draft.flag("GENERATE_JSON_ARRAY")
    if may_have_paths(draft):
        entries = (
            nodes.entry(
                it.name,
                nodes.member("row", it.name),
                None,
                [nodes.annotation("path", it.name)],
            )
            for it in draft.incoming
        )
        draft.add_columns(nodes.record(entries), draft.incoming)
    add_writer(
        draft,
        "tFileOutputJSON",
        file=file,
        block=None if is_bare else draft.value("DATABLOCKNAME") or "data",
        lines=False if name_ending(file).endswith((".jsonl", ".ndjson")) else None,
        compression=no_compression(file),
    )
    draft.differs(
        "JSON is written with a row on each line and keys in the schema's order."
    )


def _template(
    draft: Draft, spots: list[Spot], steps: tuple[str, ...], loop: tuple[str, ...]
) -> tree.Node:
    """The element at these steps. `loop` is empty unless its element repeats."""
    own = [it for it in spots if it.steps == steps]
    hints = {
        it.name: it.value for it in own if it.kind == "attri" and it.name in _HINTS
    }
    members = {
        f"@{it.name}": _scalar(draft, it)
        for it in own
        if it.kind == "attri" and (it.column or it.name not in _HINTS)
    }
    is_array = hints.get("class") == "array"
    for spot in spots:
        if spot.steps[:-1] == steps and spot.kind in ("main", "branch"):
            inner = _template(draft, spots, spot.steps, loop)
            repeats = spot.steps == loop and not is_array
            members[spot.steps[-1]] = nodes.node([inner]) if repeats else inner
    if is_array:
        return nodes.node(list(members.values()))
    return nodes.node(members) if members else _scalar(draft, own[0])


def _scalar(draft: Draft, spot: Spot) -> tree.Node:
    if not spot.column:
        return nodes.node(spot.value)
    value = nodes.member("row", spot.column)
    return nodes.call("str", value) if draft.flag("QUOTE_ALL_VALUES") else value


@converts(
    "tWriteJSONField",
    ignores=[
        "COMPACT_FORMAT",
        "QUOTE_ALL_VALUES",
        "QUOTE_NULL_VALUES",
        "ALLOW_EMPTY_STRINGS",
        "USE_SCIENTIFIC_NOTATION",
    ],
)
def _write_field(draft: Draft) -> None:
    keys, field = group_keys(draft), draft.text("JSONFIELD")
    spots, loop = spots_of(draft)
    value = _template(draft, spots, loop[:1], loop if keys else ())
    if not draft.flag("REMOVE_ROOT"):
        value = nodes.node({loop[0]: value})
    name = document_name(draft, field)
    draft.add("tWriteJSONField", column=name, by=keys_of(keys), value=value)
    give_document(draft, field, name, keys)
    draft.differs(
        "JSON values have their columns' types, None is `null`, and a group of one row "
        "is still an array; Talend guessed from the text, and wrote `[]` for no value."
    )
