"""The options that say where a column's text is split."""

from tjc.components.declaration import Option
from tjc.components.reshape_steps import flag, literal_text, tried_now
from tjc.ir.expressions import Expr
from tjc.ir.types import STR
from tjc.runtime import text_pieces
lazy from tjc.analysis.site import Site

PLAIN_SPLIT = "a.split(b)"


def separator_options(default: str) -> tuple[Option, ...]:
    return (
        Option("separator", STR, default, "The text between pieces, taken literally."),
        flag("regex", "Take the separator as a regular expression."),
        Option("quote", STR, None, "A character that may enclose a piece, as in CSV."),
    )


def splitting(site: Site) -> tuple[str, tuple[Expr, ...]]:
    """A spelling that splits the text `a`, and its other arguments."""
    arguments: tuple[Expr, ...] = (site.value("separator"),)
    function = "regex_pieces" if site.constant("regex") else "literal_pieces"
    if "quote" in site.values:
        function, arguments = "quoted_pieces", (*arguments, site.values["quote"])
        if site.constant("regex"):
            message = "quoted pieces need a plain separator"
            site.report.error(site.nodes["quote"].span, message, "remove `regex`")
    texts = [literal_text(argument) for argument in arguments]
    if None not in texts:
        with tried_now(site, site.nodes.get("quote") or site.nodes.get("separator")):
            getattr(text_pieces, function)("", *texts)
        if function == "literal_pieces":
            return PLAIN_SPLIT, arguments
    return f"{function}(a, {', '.join('bc'[: len(arguments)])})", arguments
