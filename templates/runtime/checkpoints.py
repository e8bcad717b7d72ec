"""The flags of a resumable job: opening a checkpoint, or refusing it."""

from __future__ import annotations

import argparse
import hashlib
import os
from itertools import count
from typing import Any

from .failure import JobFailure
from .guessed_sequences import sequence_position
from .journal import Journal
from .journal_file import (
    CHECKPOINT_FORMAT,
    JournalFile,
    locked_journal,
)
from .run import JobRun, secret_names


class Checkpoints:
    """The flags of a resumable job. `source` is a digest of its source files."""

    def __init__(self, source: str, hides_rows: bool = False) -> None:
        self.source, self.hides_rows = source, hides_rows

    def add_flags(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--checkpoint", metavar="DIR", help="record finished work there"
        )
        parser.add_argument("--resume", action="store_true", help="pass over that work")

    def run(self, job: Any, flags: argparse.Namespace) -> None:
        run, descriptor = job.run, None
        with run:
            if flags.resume and not flags.checkpoint:
                raise JobFailure("--resume needs --checkpoint DIR", code=2)
            if flags.checkpoint:
                descriptor = locked_journal(flags.checkpoint)
                run.journal = self.open(run, descriptor, flags)
        if not run.exit_code and (run.journal or not flags.checkpoint):
            job.runJob()
        with run:
            if run.journal and not run.exit_code:
                run.journal.file.add("", finished=True)
        if descriptor is not None:
            os.close(descriptor)

    def open(
        self, run: JobRun, descriptor: int, flags: argparse.Namespace
    ) -> Journal | None:
        """None if there is nothing left to do."""
        given = sorted(run.overridden.difference(secret_names(run)))
        values = run.masked(
            repr([(name, getattr(run.context, name)) for name in given])
        )
        ours = {
            "format": CHECKPOINT_FORMAT,
            "source": self.source,
            "job": run.jobName,
            "environment": run.contextStr,
            "parameters": hashlib.sha256(values.encode()).hexdigest(),
        }
        file = JournalFile(descriptor, True, self.hides_rows)
        theirs, folder = file.records.get(""), flags.checkpoint
        if not (flags.resume and theirs):
            if flags.resume or (theirs and not theirs.get("finished")):
                why = (
                    "holds no run"
                    if flags.resume
                    else "held an unfinished run, now dropped"
                )
                run.log(
                    "warn", f"the checkpoint {folder} {why}; starting from the top", ""
                )
            os.ftruncate(descriptor, 0)
            file = JournalFile(descriptor, False, self.hides_rows)
            file.add("", **ours)
            return Journal(run, file, "")
        for part, value in ours.items():
            if theirs.get(part) != value:
                message = f"the checkpoint {folder} was made with other {part}"
                raise JobFailure(
                    f"{message}; run without --resume to start again", code=2
                )
        if theirs.get("finished"):
            run.log("warn", f"the run in {folder} has finished; nothing was done", "")
            return None
        file.settle_commits()
        restore_sequences(run, file)
        return Journal(run, file, "")


def restore_sequences(run: JobRun, file: JournalFile) -> None:
    """Each goes on from the furthest that finished work had taken it."""
    furthest: dict[str, tuple[int, int]] = {}
    for record in file.records.values():
        for name, text in record.get("sequences", {}).items():
            following, step = sequence_position(text)
            is_used = record.get("done") or record.get("kept")
            if is_used and (
                name not in furthest or (following - furthest[name][0]) * step > 0
            ):
                furthest[name] = following, step
    run.sequences.update({name: count(*numbers) for name, numbers in furthest.items()})
