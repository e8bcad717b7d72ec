"""Which function converts which of Talend's components."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tjc.importer import converters
lazy from tjc.importer.draft import Draft

Convert = Callable[["Draft"], None]


@dataclass(frozen=True)
class Converter:
    pattern: str
    convert: Convert
    becomes: tuple[str, ...]
    ignores: Collection[str]
    variables: Mapping[str, str] = field(default_factory=dict)


_CONVERTERS: list[Converter] = []


def converts(
    pattern: str,
    *becomes: str,
    ignores: Collection[str] = (),
    variables: Mapping[str, str] | None = None,
) -> Callable[[Convert], Convert]:
    """Register for the components whose names match.

    The first part of a kind in `becomes` (by default, Talend's own name) takes the
    component's name. `ignores` lists options that change no result, and `variables`
    gives our name for each of Talend's that differs.
    """

    def register(convert: Convert) -> Convert:
        _CONVERTERS.append(
            Converter(pattern, convert, becomes, ignores, variables or {})
        )
        return convert

    return register


@cache
def converter_of(kind: str) -> Converter | None:
    for module in iter_modules(converters.__path__):
        import_module(f"{converters.__name__}.{module.name}")
    return next((it for it in _CONVERTERS if re.fullmatch(it.pattern, kind)), None)
