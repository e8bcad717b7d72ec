"""Components for the files on an FTP, FTPS or SFTP server."""

from dataclasses import replace
from functools import partial

from tjc.components.connections import (
    connection_option,
    is_description,
    named_connection,
)
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
)
from tjc.components.file_management import FILE_PROPERTIES
from tjc.components.files import AS_FIRST_LISTED
from tjc.components.formats import ENCODING
from tjc.components.services import (
    CONNECT_TIMEOUT,
    PASSWORD,
    READ_TIMEOUT,
    TLS_OPTIONS,
    refuse_together,
    require_with,
)
from tjc.components.support import GOES_ON, attempted, made, mapped, named_code
from tjc.functions.conversions import literal
from tjc.ir.actions import Invoke
from tjc.ir.expressions import POISON, Expr, Spelling, call
from tjc.ir.jobs import Loop, Task
from tjc.ir.operators import MAIN, Produce
from tjc.ir.types import BOOL, INT, OBJECT, SECRET, STR, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

REMOTE_PROPERTIES = tuple(it for it in FILE_PROPERTIES if it.name != "mode_string")
_KIND = "tFTPConnection"
_SESSION = OBJECT.never_none()
_SSH_OPTIONS = ("key_file", "passphrase", "known_hosts", "host_key")
# By protocol, the options that it has no use for.
_FOREIGN_OPTIONS = {
    "ftp": (*_SSH_OPTIONS, "ca_file", "verify"),
    "ftps": _SSH_OPTIONS,
    "ftps_implicit": _SSH_OPTIONS,
    "sftp": ("passive", "encoding", "ca_file"),
}


def _new_session(connection: Site) -> Expr:
    server = "SftpServer" if connection.constant("protocol") == "sftp" else "FtpServer"
    settings = mapped(dict(connection.given(*connection.options)))
    return made("FtpSession", named_code(server), settings)


def _require_one_of(site: Site, *options: str) -> None:
    if not site.failed and not site.nodes.keys() & set(options):
        message = f"`{site.name}` needs " + " or ".join(f"`{it}`" for it in options)
        site.report.error(site.span, message, f"add `{options[0]}=...`")


def _connect(site: Site) -> None:
    protocol = str(site.constant("protocol"))
    for name in _FOREIGN_OPTIONS.get(protocol, ()):
        if name in site.nodes:
            message = f"`{name}` means nothing with the protocol {protocol}"
            site.report.error(site.nodes[name].span, message, "remove it")
    require_with(site, "passphrase", "key_file")
    refuse_together(site, "known_hosts", "host_key")
    if protocol == "sftp":
        _require_one_of(site, "user")
        _require_one_of(site, "password", "key_file")
    opening = Invoke("open_ftp", (("session", _new_session(site)),))
    site.work = Task(None if is_description(site) else opening)


def _close(site: Site) -> None:
    connection = named_connection(site, _KIND)
    if connection and is_description(connection):
        message = f"nothing opens `{connection.name}`, as no link touches it"
        hint = "start it with a trigger, or remove this tFTPClose"
        site.report.error(site.nodes["connection"].span, message, hint)
    name = literal(connection.name) if connection else POISON
    site.act(Invoke("close_ftp", (("name", name),)))


def _invocation(function: str, site: Site) -> Invoke:
    session: Expr = POISON
    if connection := named_connection(site, _KIND):
        opened = call(
            Spelling("opened_ftp(run, a)"), _SESSION, literal(connection.name)
        )
        session = _new_session(connection) if is_description(connection) else opened
    masks = site.nodes.get("masks")
    for mask in masks.items if isinstance(masks, tree.Items) else ():
        if isinstance(mask, tree.String) and "/" in mask.value:
            message = "a mask is for a file's name, without its folder"
            site.report.error(mask.span, message, "give the folder by its own option")
    return Invoke(function, (("session", session), *site.given(*site.options)))


def _list(site: Site) -> None:
    site.work = Loop(_invocation("each_remote_file", site), AS_FIRST_LISTED)


def _act(function: str, needs: tuple[str, ...], site: Site) -> None:
    refuse_together(site, "file", "masks")
    require_with(site, "new_name", "file")
    if needs:
        _require_one_of(site, *needs)
    call = _invocation(function, site)
    site.act(attempted(site, call) if GOES_ON.name in site.options else call)


def _properties(site: Site) -> None:
    schema = REMOTE_PROPERTIES
    call = _invocation("ftp_properties", site)
    site.add(Produce(site.name, site.name, schema, call), schema)


_CONNECTION = connection_option(_KIND)
_REMOTE_DIR = Option("remote_dir", STR, ".", "The folder on the server.")
_MASKS = Option("masks", list_of(STR), ("*",), "Glob patterns; letter case counts.")
_FILE = Option("file", STR, REQUIRED, "The file's exact name, without a folder.")
_ONE_FILE = replace(_FILE, default=None, doc="One exact name, in place of `masks`.")
_NEW_NAME = Option("new_name", STR, None, "Another name for `file`.")
_OVERWRITE = Option(
    "overwrite",
    STR,
    "always",
    "When to replace a file. One that is kept is skipped, or is an error.",
    choices=("always", "never", "size_differs", "error"),
)
_MISSING_OK = Option(
    "missing_ok", BOOL, False, "A mask with no wildcard may match nothing too."
)
_TRANSFER_OPTIONS = (
    Option("local_dir", STR, REQUIRED, "The folder on this machine."),
    _MASKS,
    _ONE_FILE,
    _NEW_NAME,
    _OVERWRITE,
    _MISSING_OK,
    GOES_ON,
)
_NB_FILE = Variable("NB_FILE", INT.or_none(), "Files so far, without those skipped.")


def _action(
    name: str,
    doc: str,
    function: str,
    options: tuple[Option, ...],
    needs: tuple[str, ...] = (),
    variables: tuple[Variable, ...] = (_NB_FILE,),
    in_tests: InTests = InTests.GUARDED,
) -> Declaration:
    """`needs` are options of which one must be given."""
    return Declaration(
        name,
        doc,
        partial(_act, function, needs),
        Input.OPTIONAL,
        (_CONNECTION, _REMOTE_DIR, *options),
        (MAIN,),
        variables=variables,
        in_tests=in_tests,
    )


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        _KIND,
        "Connects to a file server, until tFTPClose or the job's end. If no link "
        "touches it, each component that names it connects by itself.",
        _connect,
        options=(
            Option(
                "protocol",
                STR,
                REQUIRED,
                'Only "ftp" is unencrypted. "sftp" needs paramiko.',
                choices=tuple(_FOREIGN_OPTIONS),
            ),
            Option("host", STR, REQUIRED, "The server."),
            Option(
                "port",
                INT.or_none(),
                None,
                "If not given, 21, 990 or 22, by `protocol`.",
            ),
            Option("user", SECRET, None, "The login; for FTP, anonymous if not given."),
            PASSWORD,
            Option(
                "key_file", STR.or_none(), None, "SFTP: a private key to log in with."
            ),
            Option(
                "passphrase", SECRET.or_none(), None, "SFTP: that key's passphrase."
            ),
            Option(
                "known_hosts",
                STR.or_none(),
                None,
                "SFTP: the file of trusted host keys, in place of `~/.ssh/known_hosts`.",
            ),
            Option(
                "host_key",
                STR.or_none(),
                None,
                'SFTP: the server\'s key, as `"ssh-ed25519 AAAA..."` or `"SHA256:..."`.',
            ),
            *TLS_OPTIONS,
            Option(
                "passive", BOOL, True, "FTP: whether the job opens the data channel."
            ),
            replace(ENCODING, doc="FTP: of the files' names."),
            CONNECT_TIMEOUT,
            READ_TIMEOUT,
        ),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFTPClose",
        "Closes a connection, if it is open.",
        _close,
        options=(_CONNECTION,),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tFTPFileList",
        "Iterates over a remote folder's files, sorted by name. A missing folder is an error.",
        _list,
        options=(_CONNECTION, _REMOTE_DIR, _MASKS),
        controls=("iterate",),
        variables=(
            Variable("CURRENT_FILE", STR, "The file's name."),
            Variable("CURRENT_FILEPATH", STR, "That name, after `remote_dir`."),
            replace(_NB_FILE, doc="Files so far."),
        ),
    ),
    Declaration(
        "tFTPFileProperties",
        "Gives one row about a remote file, which must exist: `abs_path`, `dirname`, "
        "`basename`, `size`, `mtime` and `mtime_string`, as in tFileProperties.",
        _properties,
        options=(_CONNECTION, _REMOTE_DIR, _FILE),
        ports=(MAIN,),
    ),
    _action(
        "tFTPGet",
        "Downloads files, byte for byte. Each appears when it is whole.",
        "ftp_get",
        _TRANSFER_OPTIONS,
    ),
    _action(
        "tFTPPut",
        "Uploads files, byte for byte. Each appears when it is whole.",
        "ftp_put",
        (
            *_TRANSFER_OPTIONS,
            Option("create_dir", BOOL, False, "Make `remote_dir` if it is missing."),
            Option("atomic", BOOL, True, "Upload under another name, then rename."),
        ),
        in_tests=InTests.CAPTURED,
    ),
    _action(
        "tFTPDelete",
        "Deletes remote files.",
        "ftp_delete",
        (replace(_MASKS, default=None), _ONE_FILE, _MISSING_OK, GOES_ON),
        needs=("file", "masks"),
        in_tests=InTests.CAPTURED,
    ),
    _action(
        "tFTPRename",
        "Renames a remote file, or moves it to another folder.",
        "ftp_rename",
        (
            _FILE,
            _NEW_NAME,
            Option("new_dir", STR, None, "Another folder for it."),
            replace(_OVERWRITE, default="error"),
            GOES_ON,
        ),
        needs=("new_name", "new_dir"),
        in_tests=InTests.CAPTURED,
    ),
    _action(
        "tFTPFileExist",
        "Finds out whether a remote file or folder exists.",
        "ftp_exists",
        (_FILE,),
        variables=(
            Variable("EXISTS", BOOL, "Whether it exists."),
            Variable("FILENAME", STR, "The name that was looked for."),
        ),
    ),
)
