"""Reading a delimited file as typed rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from .delimited_file import DelimitedFile
from .flow import FlowScope
from .table_reader import Block, TableReader
from .values import ValueType

BLOCK_CHARACTERS = 32_768  # The values of a larger one outgrow the CPU's cache.


def block_size(width: int) -> int:
    """Each column has a cost in each block, which wide rows need more text to repay."""
    return BLOCK_CHARACTERS * min(1 + width // 16, 32)


class DelimitedReader(TableReader):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
        cutter: type[DelimitedFile] = DelimitedFile,
        **dialect: Any,
    ) -> None:
        self.origin = file
        self.file = cutter(flow, component, file, list(columns), **dialect)
        super().__init__(flow, component, columns, as_text, numbers)

    def blocks(self) -> Iterator[Block]:
        while text := self.file.next_block(block_size(len(self.columns))):
            yield self.file.split(text)
