from tjc.components.declaration import Declaration

COMPONENTS: tuple[Declaration, ...] = ()
