"""Where the parser's tables and the compiled templates are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path | None:
    """The user's own, since the libraries' default is the shared temporary folder."""
    try:
        folder = platformdirs.user_cache_path("tjc", ensure_exists=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
