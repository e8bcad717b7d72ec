"""The key by which a Distinct knows a row."""

from tjc.emit.python.expressions import Locals
from tjc.ir.operators import Distinct
from tjc.ir.types import Kind
from tjc.planning.unique_keys import has_text_key
lazy from tjc.emit.python.flow import PythonFlow


def unique_key(flow: PythonFlow, distinct: Distinct, fields: Locals) -> str:
    name = distinct.component
    if not has_text_key(distinct):
        return flow.key(name, "", distinct.keys, fields)
    # One text may go as it is. Quotes show where the others end, and tell None apart.
    texts = [at for at, it in enumerate(distinct.keys) if it.type.kind is Kind.STR]
    bare = [at for at in texts if not distinct.keys[at].type.optional][-1:]
    parts = [
        flow.local(name, "part", it, fields) + "!r" * (at in texts and at not in bare)
        for at, it in enumerate(distinct.keys)
    ]
    key = flow.code.names.fresh("key", name)
    flow.code.line(f'{key} = f"{"|".join(f"{{{it}}}" for it in parts)}"')
    return key
