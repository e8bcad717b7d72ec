"""Routines for spark_jobs.tdsl."""

from functools import cache


@cache
def code(number: int) -> str:
    if number == 13:
        raise ValueError("unlucky")
    return f"{number % 3}-{number % 5}"
