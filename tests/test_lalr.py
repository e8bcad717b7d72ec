"""Our loop over Lark's table gives the tree and the positions that Lark's own does."""

from pathlib import Path

from lark import Lark, Tree

from tjc.syntax import parser
from tjc.syntax.lalr import Branch
from tjc.syntax.layout import tidy

ROOT = Path(__file__).parent.parent


def outline(node):
    if isinstance(node, Branch):
        return node.data, node.start, node.end, [*map(outline, node.children)]
    if isinstance(node, Tree):
        place = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
        return node.data, *place, [*map(outline, node.children)]
    return node


def test_both_loops_agree():
    grammar = (ROOT / "grammar/tdsl.lark").read_text("utf-8")
    starts = parser.lark_parser().options.start
    lark = Lark(
        grammar, parser="lalr", lexer="basic", start=starts, propagate_positions=True
    )
    paths = [*ROOT.glob("examples/*/*.tdsl"), *ROOT.glob("benchmarks/jobs/*.tdsl")]
    odd = "job A { x = t(a=not -(1 + 2) ** b[:3] is not None, c=(1,), d={}) }"
    assert paths
    for text in ["", odd, *(it.read_text("utf-8") for it in paths)]:
        tokens = list(tidy(parser.tokens_of(text)))
        theirs = lark.parse_interactive("", "start")
        for token in tokens:
            theirs.feed_token(token)
        assert outline(parser._table("start").parse(tokens)) == outline(
            theirs.feed_eof()
        )
