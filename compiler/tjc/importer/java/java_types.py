"""Java's types, which are plain strings such as "int" and "List<String>"."""

BOXES = {
    "boolean": "Boolean",
    "char": "Character",
    "byte": "Byte",
    "short": "Short",
    "int": "Integer",
    "long": "Long",
    "float": "Float",
    "double": "Double",
}
_PRIMITIVES = {box: primitive for primitive, box in BOXES.items()}
WHOLE = ("byte", "short", "int", "long")
FLOATING = ("float", "double")
NUMERIC = (*WHOLE, *FLOATING)  # Each widens to those after it.
BITS = {"byte": 8, "short": 16, "int": 32, "long": 64}


def boxed(kind: str) -> str:
    return BOXES.get(kind, kind)


def unboxed(kind: str) -> str:
    return _PRIMITIVES.get(kind, kind)


def is_number(kind: str) -> bool:
    """Whether arithmetic takes it."""
    return unboxed(kind) in (*NUMERIC, "char")


def promoted(*kinds: str) -> str:
    """The type in which arithmetic on these is done."""
    numeric = [it for it in map(unboxed, kinds) if it != "char"]
    return max("int", "int", *numeric, key=NUMERIC.index)


def widening(source: str, target: str) -> int | None:
    """How far apart two primitives are, if the first widens to the second."""
    if source == target:
        return 0
    if source == "char":
        return NUMERIC.index(target) - 1 if target in NUMERIC[2:] else None
    if source in NUMERIC and target in NUMERIC:
        steps = NUMERIC.index(target) - NUMERIC.index(source)
        return steps if steps > 0 else None
    return None


def erased(kind: str) -> str:
    """`Map` for `Map<K,V>`, and `Array` for `int[]`."""
    return "Array" if kind.endswith("[]") else kind.partition("<")[0]


def type_arguments(kind: str) -> list[str]:
    if kind.endswith("[]"):
        return [kind[:-2]]
    return split_types(kind.partition("<")[2][:-1])


def split_types(listed: str) -> list[str]:
    """At the commas that no angle brackets hold."""
    found: list[str] = []
    for piece in filter(None, listed.replace(" ", "").split(",")):
        if found and found[-1].count("<") > found[-1].count(">"):
            found[-1] += f",{piece}"
        else:
            found.append(piece)
    return found
