"""Java, as expressions of ours and as Python.

`Translator` (translator.py) walks a tree-sitter expression and gives a `Value`: a
syntax tree with its Java type. Both targets use the same trees; `python_text`
(spelling.py) prints one as Python. `Translator(around, python=True)` writes for Python.

To translate statements, subclass it:

- Override `variable(name)` for locals and fields, and `invoke` or `on_field_access` for
  members of other kinds. Locals must avoid `support.RESERVED_NAMES`.
- A node of type `x` goes to `on_x`. Assignments, `++`, lambdas and `new T[n]` have no
  such method here, so they are untranslatable until a subclass gives one. `operate`
  (operators.py), `assigned`, `cast` (conversions.py) and `text_of` (texts.py) give
  Java's meaning to values, and `assuming` narrows them in a branch. A null test that
  an assignment has outdated must be dropped from `not_null`.
- Set `table = Translator.table.extended(METHODS, SUPERTYPES)` to add methods; table.py
  says how one is declared. Later rows come first.

Python calls its support as `java.name(...)`. That is every name that a file in
templates/java/ defines or imports; `support.support_file()` joins them, and the
runtime's definitions that they import, into the text of `lib/java.py`.
`support.python_imports(code)` gives the import lines that a piece of code needs.
"""

from tjc.importer.java import conversions, texts
from tjc.importer.java.parsing import parse_expression
from tjc.importer.java.patterns import date_pattern
from tjc.importer.java.translator import Translator
from tjc.importer.values import Surroundings, Value

__all__ = ["as_text", "concatenated", "date_pattern", "translate"]


def translate(java: str, around: Surroundings, wanted: str | None = None) -> Value:
    """An expression, converted as Java would on assigning it to the `wanted` type."""
    translator = Translator(around)
    value = translator.value(parse_expression(java))
    return conversions.assigned(translator, value, wanted) if wanted else value


def concatenated(java: str, around: Surroundings) -> list[str | Value]:
    """The literal texts and the values that a `+` of strings joins, before any is text."""
    return texts.merged(Translator(around).terms(parse_expression(java)))


def as_text(value: Value) -> Value:
    """As Java's `"" + value`."""
    return texts.text_of(value)
