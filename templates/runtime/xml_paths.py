"""XPath as jobs write it, and how much of a document each path needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .failure import BadValue
from .xml_names import PREFIXED_NAME, XML_NAME

XPATH_LITERAL = r"""(?:"[^"]*"|'[^']*'|\.?\d[\d.]*(?![\d.]))"""
XPATH_TOKEN = rf"{XPATH_LITERAL}|{XML_NAME}:\*|{PREFIXED_NAME}|::|\.\.|//|[!<>]=|\S"
XPATH_FUNCTIONS = (
    "boolean ceiling concat contains count false floor id lang last local-name name "
    "namespace-uri node normalize-space not number position round starts-with string "
    "string-length substring substring-after substring-before sum text translate true"
)
# One path to what an ancestor holds, perhaps as the first argument of functions.
SHARED_XPATH = (
    rf"((?:[a-z-]+\(\s*)*)((?:\.\./)+|/)((?:[/@*:]|{XML_NAME}|\[ *\]|\(\))+)"
    rf"((?:\s*,\s*{XPATH_LITERAL}|\s*\))*)"
)


def xpath_tokens(path: str) -> Iterator[tuple[str, str]]:
    """Each with its role: "element", "attribute", "function", "start" or none."""
    tokens = re.findall(XPATH_TOKEN, path)
    wants_operand = True
    for at, (token, after) in enumerate(zip(tokens, [*tokens[1:], ""])):
        is_name, role = bool(re.match(XML_NAME, token)), ""
        if wants_operand and is_name and after != "::":
            before = "".join(tokens[max(at - 2, 0) : at])
            role = "attribute" if before.endswith(("@", "attribute::")) else "element"
            role = "function" if after == "(" else role
        elif wants_operand and token in ("/", "//"):
            role = "start"
        yield token, role
        if is_name or token == "*":  # After an operand, these are operators.
            wants_operand = not wants_operand
        else:
            wants_operand = not re.match(rf"{XPATH_LITERAL}|[.)\]]", token)


def check_xpath(path: str) -> None:
    """The usual slips, which can be found without an XPath library."""
    tokens = list(xpath_tokens(path))
    marks = [token for token, _ in tokens]
    for token, role in tokens:
        if role == "function" and token not in XPATH_FUNCTIONS.split():
            raise BadValue(f"{path!r} calls {token}(), which XPath 1.0 lacks")
        if token in "\"'$\\{}#?&;%":
            raise BadValue(f"{path!r} has a stray {token}")
    if any(marks.count(left) != marks.count(right) for left, right in ("()", "[]")):
        raise BadValue(f"the brackets of {path!r} do not pair up")
    if re.search(r"\b(position|last)\s*\(", hollowed(path)):
        raise BadValue(f"{path!r} has position() or last() outside [...]")
    if not marks or (marks[1:] and marks[-1] in ("/", "//", "@")):
        raise BadValue(f"{path!r} ends too soon")


def namespaced_xpath(path: str, namespaces: Mapping[str, str]) -> str:
    """A bare name fits any namespace; an undeclared prefix is the document's own."""
    parts = []
    for token, role in xpath_tokens(path):
        prefix, _, name = token.rpartition(":")
        if role == "element" and not prefix:
            token = f"*[local-name()='{name}']"
        elif role in ("element", "attribute") and prefix not in ("", *namespaces):
            is_any = f"starts-with(name(), '{prefix}:')"
            token = f"*[{is_any}]" if name == "*" else f"*[name()='{token}']"
        parts.append(token)
    return " ".join(parts)


def xpath_names(path: str) -> set[str]:
    """The elements and `@attributes` that it mentions, without their prefixes."""
    return {
        "@" * (role == "attribute") + token.rpartition(":")[2]
        for token, role in xpath_tokens(path)
        if role in ("element", "attribute") and not token.endswith("*")
    }


def hollowed(path: str) -> str:
    """With spaces in place of what its quotes and predicates hold."""
    text = re.sub(r"\"[^\"]*\"|'[^']*'", lambda it: f"'{' ' * len(it[0][2:])}'", path)
    kept, depth = [], 0
    for character in text:
        depth -= character == "]"
        kept.append(" " if depth else character)
        depth += character == "["
    return "".join(kept)


def stays_inside(path: str) -> bool:
    """Whether it reads only its own element, and ancestors' attributes and names."""
    tokens = list(xpath_tokens(path))
    if ("id", "function") in tokens or any(role == "start" for _, role in tokens):
        return False
    text = " ".join(token for token, _ in tokens if token[0] not in "\"'")
    upward = r"(?:\.\.|(?:parent|ancestor(?:-or-self)?) :: \S+(?: \[ \d+ \])?)"
    text = re.sub(rf"(?:{upward} / )+@|name \( (?:{upward} / )*{upward} \)", "", text)
    return not re.search(r"\.\.|(parent|ancestor|preceding|following)\S* ::", text)


class LoopPath:
    """The path to the rows. `steps` are its local names, if it is only a chain."""

    def __init__(self, text: str) -> None:
        check_xpath(text)
        self.text, text = text, text.strip()
        self.is_document = text in ("/", ".")
        self.xpath = "/*" if self.is_document else re.sub(r"^(?![/(])", "/", text)
        hollow = hollowed(self.xpath)
        self.bare = re.sub(r"\[ *\]", "", hollow)
        self.is_anywhere = self.bare.startswith("//")
        self.steps: list[str] = []
        if re.fullmatch(rf"/?(/({PREFIXED_NAME}|\*))+", self.bare):
            names = self.bare.lstrip("/").split("/")
            self.steps = [name.rpartition(":")[2] for name in names]
        self.streams = bool(self.steps) and all(
            self.is_early_test(self.xpath[slice(*it.span())], "/" in hollow[it.end() :])
            for it in re.finditer(r"\[ *\]", hollow)
        )

    def is_early_test(self, predicate: str, is_of_ancestor: bool) -> bool:
        """Whether it can be told when a row ends, with the earlier rows gone."""
        text = hollowed(predicate[1:-1])
        # A predicate that gives a number is a position.
        is_test = re.search(r"[=<>]|^(not|contains|starts-with)\(.*\)$", text)
        if not is_test and not re.fullmatch(rf"@?{PREFIXED_NAME}", text):
            return False
        if re.search(r"\b(position|last)\s*\(", text) or not stays_inside(predicate):
            return False
        on_attributes = rf"(@{PREFIXED_NAME}|{XPATH_LITERAL}|[\s!=<>]|(and|or) )+?"
        return not is_of_ancestor or bool(re.fullmatch(on_attributes, text))


class ColumnPath:
    """`xpath` starts `up` elements above the row; with an `up` of -1, at the root."""

    def __init__(self, text: str, loop: LoopPath) -> None:
        check_xpath(text)
        self.text, text = text, re.sub(r"^\./(?!/)", "", text.strip())
        if loop.is_document and re.match(rf"{PREFIXED_NAME}(/|\[|$)", text):
            text = f"/{text}"
        self.xpath, self.up = text, 0
        self.beside = ""  # The child of an ancestor that it reads.
        self.streams = stays_inside(text)
        if not (shared := re.fullmatch(SHARED_XPATH, hollowed(text))):
            return
        steps = text[slice(*shared.span(3))]
        if shared[2] == "/":
            self.up, steps = -1, re.sub(rf"^({PREFIXED_NAME}|\*)/", "", steps)
            if steps == text[slice(*shared.span(3))]:
                return
        else:
            self.up = shared[2].count("/")
            self.xpath = f"{shared[1]}./{text[shared.start(3):]}"
        self.streams = stays_inside(steps)
        if not steps.startswith("@"):
            child = re.match(rf"(?:{XML_NAME}:)?({XML_NAME})(/|\[|$)", steps)
            self.beside = child[1] if child else "*"
            holds_rows = loop.is_anywhere or {"*", self.beside} & set(loop.steps[1:])
            self.streams = self.streams and bool(child) and not holds_rows
