"""`tjc docs`."""

import argparse
import hashlib
from pathlib import Path

import tjc
from tjc.cli.shared import add_source
lazy from tjc.tools.review.site import INDEX, JOBS, site_pages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "-o", "--output", default="site", type=Path, metavar="DIR", help="default: site"
    )


def run(flags: argparse.Namespace) -> int:
    folder: Path = flags.output
    for needed in (folder, folder / JOBS):
        if needed.is_file():
            raise tjc.UsageError(f"{needed} is a file; write to another folder")
    pages = site_pages(flags.path, flags.engine)
    paths = {folder / name: text for name, text in pages.items()}
    for path in paths:
        if (path.exists() or path.is_symlink()) and not _is_ours(path):
            raise tjc.UsageError(
                f"{path} is not as `tjc docs` wrote it, so nothing is written; "
                "move it, or write to another folder"
            )
    for path in sorted((folder / JOBS).glob("*.html")):
        if path not in paths and _is_ours(path):
            path.unlink()
    (folder / JOBS).mkdir(parents=True, exist_ok=True)
    for path, text in paths.items():
        content = text.encode()
        path.write_bytes(content + _seal(path, content))
    print(folder / INDEX)
    return 0


def _seal(path: Path, content: bytes) -> bytes:
    """A last line that no longer fits once the page is edited or renamed."""
    digest = hashlib.sha256(path.name.encode() + content).hexdigest()
    return f"<!-- Written by tjc docs: {digest} -->\n".encode()


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    # Git may have changed the line ends.
    lines = path.read_bytes().replace(b"\r\n", b"\n").splitlines(keepends=True)
    return lines[-1:] == [_seal(path, b"".join(lines[:-1]))]
