"""Lists, maps, sets and arrays."""

from tjc.importer.code.table_rows import python_only
from tjc.importer.java.java_types import (
    FLOATING,
    NUMERIC,
    boxed,
    erased,
    type_arguments,
)
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Spelling
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import tree
lazy from tjc.importer.java.translator import Translator

ORDER = "A HashMap or HashSet gives its items in the order they were added, not Java's."
_LISTS = ("ArrayList", "LinkedList", "Vector", "CopyOnWriteArrayList")
_MAPS = ("HashMap", "LinkedHashMap", "Hashtable", "ConcurrentHashMap")
SUPERTYPES = {
    **dict.fromkeys(_LISTS, ("List",)),
    **dict.fromkeys(
        ("HashMap", "Hashtable", "ConcurrentHashMap", "SortedMap"), ("Map",)
    ),
    **dict.fromkeys(("HashSet", "SortedSet"), ("Set",)),
    **dict.fromkeys(("List", "Set"), ("Collection",)),
    "LinkedHashMap": ("HashMap",),
    "LinkedHashSet": ("HashSet",),
    "TreeMap": ("SortedMap",),
    "TreeSet": ("SortedSet",),
    "Collection": ("Iterable",),
}


def default_of(kind: str) -> object:
    """What Java's fields and arrays start with."""
    if kind in NUMERIC:
        return 0.0 if kind in FLOATING else 0
    return {"boolean": False, "char": "\0"}.get(kind)


def _note_order(t: Translator, held: Value) -> None:
    if erased(held.type) in (
        "Map",
        "HashMap",
        "Hashtable",
        "ConcurrentHashMap",
        "Set",
        "HashSet",
    ):
        t.differs(ORDER)


def items_of(t: Translator, held: Value) -> Value:
    """What a loop goes over, with the type of one item."""
    if not {"Array", "Iterable"} & set(t.table.lineage(held.type)):
        raise Untranslatable(f"a loop over a {erased(held.type)}")
    _note_order(t, held)
    node = spelt("map(java.signed, a)", held) if held.type == "byte[]" else held.node
    return Value(node, [*type_arguments(held.type), "Object"][0])


def _in_order(template: str) -> Spelling:
    def spell(t: Translator, *values: Value) -> tree.Node:
        _note_order(t, values[0])
        return t.spell(template, *values)

    return spell


def as_list(t: Translator, *items: Value) -> Value:
    if len(items) == 1 and items[0].type.endswith("[]"):
        return Value(items[0].node, f"List<{items[0].type[:-2]}>")
    kinds = {it.type for it in items}
    kind = boxed(kinds.pop()) if len(kinds) == 1 else "Object"
    return Value(spelt("a", list(items)), f"List<{kind}>")


def _copy(t: Translator, array: Value, *bounds: Value) -> Value:
    start, end = [0, *bounds][-2:]
    filler = 0 if array.type == "byte[]" else default_of(array.type[:-2])
    return Value(
        spelt("java.copy_range(a, b, c, d)", array, start, end, filler), array.type
    )


def _to_array(t: Translator, held: Value, model: Value) -> Value:
    _note_order(t, held)
    return Value(spelt("list(a)", held), model.type)


METHODS = [
    *python_only(
        "|".join(_LISTS) + "<E>",
        {"new(); new(int)": "[]", "new(Collection<E>)": _in_order("list(a)")},
    ),
    *python_only(
        "|".join(_MAPS) + "<K,V>", {"new(); new(int)": "{}", "new(Map<K,V>)": "dict(a)"}
    ),
    *python_only(
        "TreeMap<K,V>",
        {
            "new()": "java.TreeMap()",
            "new(Map<K,V>)": "java.TreeMap(a)",
            ".firstKey() -> K": "min(a)",
            ".lastKey() -> K": "max(a)",
        },
    ),
    *python_only(
        "HashSet|LinkedHashSet<E>",
        {"new(); new(int)": "java.HashSet()", "new(Collection<E>)": "java.HashSet(a)"},
    ),
    *python_only(
        "TreeSet<E>",
        {
            "new()": "java.HashSet(is_sorted=True)",
            "new(Collection<E>)": "java.HashSet(a, is_sorted=True)",
            ".first() -> E": "min(a)",
            ".last() -> E": "max(a)",
        },
    ),
    *python_only(
        "Collection<E>",
        {
            ".size() -> int; Map<K,V>.size() -> int": "len(a)",
            ".isEmpty() -> boolean; Map<K,V>.isEmpty() -> boolean": "len(a) == 0",
            ".contains(Object?) -> boolean; Map<K,V>.containsKey(Object?) -> boolean": "b in a",
            ".containsAll(Collection) -> boolean": "all(map(a.__contains__, b))",
            ".clear(); Map<K,V>.clear()": "a.clear()",
            ".remove(Object?) -> boolean": "java.discard(a, b)",
            ".removeAll(Collection)": "java.keep(a, b, False)",
            ".retainAll(Collection)": "java.keep(a, b, True)",
            ".iterator() -> Iterator<E>": _in_order("java.Items(a)"),
            ".toArray() -> Object[]": _in_order("list(a)"),
            ".toArray(Array<T>)": _to_array,
            ".toString() -> String; Map<K,V>.toString() -> String": _in_order(
                "java.text(a)"
            ),
        },
    ),
    *python_only(
        "List<E>",
        {
            ".add|addElement(E?)": "a.append(b)",
            ".add(int, E?)": "a.insert(b, c)",
            ".addAll(Collection)": "a.extend(b)",
            ".get(int) -> E?": "a[b]",
            ".set(int, E?) -> E?": "java.put(a, b, c)",
            ".remove(int) -> E?": "a.pop(b)",
            ".indexOf(Object?) -> int": "a.index(b) if b in a else -1",
            ".subList(int, int) -> List<E>": "tuple(a[b:c])",  # Java's is a view.
            ".equals(Object?) -> boolean; Map<K,V>.equals(Object?) -> boolean": "a == b",
            "static .of(Object...); static Arrays.asList(Object?...)": as_list,
        },
    ),
    *python_only(
        "Set<E>",
        {".add(E?) -> boolean": "a.add(b)", ".addAll(Collection)": "a.extend(b)"},
    ),
    *python_only(
        "Iterator<E>",
        {
            ".hasNext() -> boolean": "a.has_next()",
            ".next() -> E?": "a.take()",
            ".remove()": "a.remove()",
        },
    ),
    *python_only(
        "Map<K,V>",
        {
            ".get(Object?) -> V?": "a.get(b)",
            ".getOrDefault(Object?, V?) -> V?": "a.get(b, c)",
            ".put(K?, V?) -> V?": "java.put(a, b, c)",
            ".putIfAbsent(K?, V?) -> V?": "java.put(a, b, c) if a.get(b) is None else a[b]",
            ".putAll(Map)": "a.update(b)",
            ".remove(Object?) -> V?": "a.pop(b, None)",
            ".containsValue(Object?) -> boolean": "b in a.values()",
            ".keySet() -> Set<K>": _in_order("a.keys()"),
            ".values() -> Collection<V>": _in_order("a.values()"),
            ".entrySet() -> Set<Entry<K,V>>": _in_order("a.items()"),
            "Entry<K,V>.getKey() -> K?": "a[0]",
            "Entry<K,V>.getValue() -> V?": "a[1]",
        },
    ),
    *python_only(
        "Arrays",
        {
            "static .sort(Array<E>); static Collections.sort(List<E>)": "a.sort()",
            "static .toString(Array<E>?) -> String": "java.array_text(a)",
            "static .equals(Array<E>?, Array<E>?) -> boolean": "a == b",
            "static .fill(Array<E>, Object?)": "java.fill(a, b)",
            "static .copyOf(Array<E>, int); static .copyOfRange(Array<E>, int, int)": _copy,
            "static System.arraycopy(Object, int, Object, int, int)": "java.copy_into(a, b, c, d, e)",
        },
    ),
    *python_only(
        "Collections",
        {
            "static .reverse(List<E>)": "a.reverse()",
            "static .shuffle(List<E>)": "random.shuffle(a)",
            "static .max(Collection<E>) -> E": "max(a)",
            "static .min(Collection<E>) -> E": "min(a)",
            "static .frequency(Collection<E>, Object?) -> int": "list(a).count(b)",
            "static .addAll(Collection<E>, Array<E>)": "a.extend(b)",
            "static .emptyList() -> List<Object>": "[]",
            "static .emptyMap() -> Map<Object,Object>": "{}",
            "static .singletonList(E?) -> List<E>": "[a]",
            "static .nCopies(int, E?) -> List<E>": "[b] * a",
            "static .unmodifiableList|synchronizedList(List<E>) -> List<E>": "a",
            "static .unmodifiableSet|synchronizedSet(Set<E>) -> Set<E>": "a",
            "static .unmodifiableMap|synchronizedMap(Map<K,V>) -> Map<K,V>": "a",
        },
    ),
]
