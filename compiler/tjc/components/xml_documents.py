"""Components that read and write XML."""

from tjc.components import xml_fields, xml_files

COMPONENTS = (*xml_files.COMPONENTS, *xml_fields.COMPONENTS)
