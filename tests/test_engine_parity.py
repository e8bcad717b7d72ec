"""Both engines write the same bytes. SEEDS=1000:2000 tries other seeds."""

import contextlib
import io
import os
import re

import pytest

import tjc
from random_jobs import RandomJob

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:120").split(":")))
# Where a value passes 38 digits on its way, Polars may stop though Python goes on.
BEYOND_POLARS = re.compile(r"overflow|too large|conversion from .* failed|doesn't fit")


def outcome(job, engine, folder):
    """The exit status, the files written, and what was said."""
    (text,) = tjc.compile("job.tdsl", engine=engine, text=job.source).modules.values()
    (folder / f"on_{engine}.py").write_text(text, encoding="utf-8")
    module = {}
    exec(compile(text, f"on_{engine}.py", "exec"), module)  # noqa: S102
    # Small blocks, so that small files have many.
    module.update(BLOCK_CHARACTERS=300, FRAME_BLOCK_CHARACTERS=700)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = module["main"](["--context_param", f"out={engine}"])
    files = {path.name: path.read_bytes() for path in (folder / engine).glob("*")}
    return status, files, said.getvalue()


def valid_job(seed):
    """A few random jobs don't compile, as when a product would have over 38 places."""
    for attempt in range(20):
        job = RandomJob(f"{seed}/{attempt}")
        found = tjc.check("job.tdsl", text=job.source)
        if not any(diagnostic.severity == "error" for diagnostic in found):
            return job
    raise AssertionError("\n".join(map(str, found)))


@pytest.mark.parametrize("seed", SEEDS)
def test_engines_agree(seed, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    job = valid_job(seed)
    for name, text in {"job.tdsl": job.source, **job.files}.items():
        project.write(name, text)

    status, files, said = outcome(job, "python", project.folder)
    polars_status, polars_files, polars_said = outcome(job, "polars", project.folder)

    assert not re.search(r"\w+Error", said), "a failure must be one of ours"
    if status or not BEYOND_POLARS.search(polars_said):
        assert polars_status == status, said + polars_said
        for name, content in files.items():
            assert polars_files[name].split(b"\n") == content.split(b"\n"), name
    else:  # Flows that ended before Polars stopped still wrote the same.
        assert polars_files.items() <= files.items()
