"""Components that bring flows together, and tReplicate."""

from tjc.components import hashes, joining, replace_list, unite
from tjc.components.declaration import Declaration, Input, counter
from tjc.ir.operators import MAIN
lazy from tjc.analysis.site import Site


def _replicate(site: Site) -> None:
    site.ports[MAIN] = site.source


COMPONENTS: tuple[Declaration, ...] = (
    *unite.COMPONENTS,
    Declaration(
        "tReplicate",
        "Passes its rows on, to any number of links. Any port can do that without it.",
        _replicate,
        Input.REQUIRED,
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows."),),
    ),
    *joining.COMPONENTS,
    *replace_list.COMPONENTS,
    *hashes.COMPONENTS,
)
