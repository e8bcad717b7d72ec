"""Runs Lark's parse table, several times faster than Lark's own loop.

That loop works out lines and columns at every reduction, and most reductions only pass
an operand up through the levels of precedence. Here those cost one step in the table.
"""

from collections.abc import Sequence
from typing import Any

from lark import Lark, Token
from lark.parsers.lalr_analysis import Shift


class Branch:
    """Lark's `tree_class`: a rule, its parts, and where its text starts and ends."""

    __slots__ = ("children", "data", "end", "start")

    def __init__(self, data: str, children: list[Any]) -> None:
        self.data, self.children = data, children
        self.start = self.end = 0


class Refusal(Exception):
    def __init__(self, at: int) -> None:
        self.at = at  # The index of the token that cannot come next.


class Table:
    def __init__(self, lark: Lark, start: str) -> None:
        setup: Any = lark.parse_interactive("", start).parser_state.parse_conf
        self.first, self.last = setup.start_state, setup.end_state
        reductions = {
            id(rule): (
                len(rule.expansion),
                str(rule.origin.name),
                None if _passes_up(rule) else build,
            )
            for rule, build in setup.callbacks.items()
        }
        # By state and symbol: the next state, or how to reduce.
        self.moves: dict[Any, dict[str, Any]] = {
            state: {
                str(symbol): goal if action is Shift else reductions[id(goal)]
                for symbol, (action, goal) in row.items()
            }
            for state, row in setup.states.items()
        }

    def parse(self, tokens: Sequence[Token]) -> Branch:
        moves, states = self.moves, [self.first]
        values: list[Any] = []
        firsts: list[int] = []  # The index of each value's first token.
        for at, kind in enumerate([*(it.type for it in tokens), "$END"]):
            while type(move := moves[states[-1]].get(kind)) is tuple:
                size, symbol, build = move
                if build:
                    cut = len(values) - size
                    first = firsts[cut] if size else at
                    value = build(values[cut:])
                    if first < at:
                        value.start = tokens[first].start_pos
                        value.end = tokens[at - 1].end_pos
                    values[cut:], firsts[cut:] = [value], [first]
                    states[cut + 1 :] = [moves[states[cut]][symbol]]
                else:
                    states[-1] = moves[states[-2]][symbol]
                if states[-1] == self.last and at == len(tokens):
                    root: Branch = values[-1]
                    return root
            if move is None:
                break
            states.append(move)
            values.append(tokens[at])
            firsts.append(at)
        raise Refusal(at)


def _passes_up(rule: Any) -> bool:
    """Whether it is a `?rule` that only stands for another."""
    is_bare = rule.options.expand1 and not rule.alias and not rule.options.empty_indices
    if not is_bare or len(rule.expansion) != 1:
        return False
    return not rule.expansion[0].is_term and not rule.expansion[0].name.startswith("_")
