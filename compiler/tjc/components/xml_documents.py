"""Components that read and write XML."""

from tjc.components import xml_fields, xml_files
from tjc.components.declaration import Declaration

COMPONENTS: tuple[Declaration, ...] = (*xml_files.COMPONENTS, *xml_fields.COMPONENTS)
