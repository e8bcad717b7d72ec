"""What Java's system properties tell a Talend job."""

from __future__ import annotations

import getpass
import tempfile


def temp_folder() -> str:
    return tempfile.gettempdir()


def login_name() -> str:
    return getpass.getuser()
