"""Catchers, and the components whose events they catch."""

from tjc.components.declaration import Declaration

COMPONENTS: tuple[Declaration, ...] = ()
