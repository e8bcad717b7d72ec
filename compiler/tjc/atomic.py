"""Writing a file so that a reader sees all of the old content or all of the new."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Permissions and symbolic links are kept."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tjc-tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
