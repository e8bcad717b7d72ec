"""Sending this module's code to the executors, which cannot import it."""

from __future__ import annotations

import io
import json
import pickle
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import count
from types import SimpleNamespace
from typing import Any

from pyspark import cloudpickle
from pyspark.sql import DataFrame

from .decimals import exact_decimals
from .flow import FlowScope
from .run import JobRun

DECODER_OPTIONS = (
    "parse_float",
    "parse_int",
    "parse_constant",
    "object_hook",
    "object_pairs_hook",
    "strict",
)


def shipped(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as Spark can send it: with a copy of all that it reaches here."""
    module = sys.modules.get(__name__)
    if module and getattr(module, "shipped", None) is shipped:
        cloudpickle.register_pickle_by_value(module)

    class Packer(cloudpickle.Pickler):
        """Makes anew the constants that cannot be copied."""

        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, type(threading.RLock())):
                return threading.RLock, ()
            if isinstance(value, count):
                return count, ()
            if isinstance(value, struct.Struct):
                return struct.Struct, (value.format,)
            if isinstance(value, json.JSONDecoder):
                hooks = {k: it for k, it in vars(value).items() if k in DECODER_OPTIONS}
                return partial(json.JSONDecoder, **hooks), ()
            if type(value) is type(cache(str)) and value.__module__ == __name__:
                return with_new_cache, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)  # type: ignore[no-untyped-call]

    packed = io.BytesIO()
    unpacked: list[Any] = []
    Packer(packed).dump(function)
    data = packed.getvalue()

    def on_executor(*arguments: Any) -> Any:
        if not unpacked:
            unpacked.append(pickle.loads(data))
        return unpacked[0](*arguments)

    return on_executor


def with_new_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def mapped_batches(
    frame: DataFrame, function: Callable[[Iterator[Any]], Iterator[Any]], schema: Any
) -> DataFrame:
    """Each partition's Arrow batches, whose columns go by position, through Python."""

    def exactly(batches: Iterator[Any]) -> Iterator[Any]:
        with exact_decimals():
            yield from function(batches)

    plain = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    return plain.mapInArrow(shipped(exactly), schema)


def executor_scope() -> FlowScope:
    """For a reader or writer that works apart from the job's run."""
    job = SimpleNamespace(context=None, globalMap={})
    return FlowScope(JobRun(job, "", "", {}))
