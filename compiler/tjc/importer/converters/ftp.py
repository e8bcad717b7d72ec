"""The tFTP components."""

import posixpath

from tjc.components.ftp import REMOTE_PROPERTIES
from tjc.importer.converters.action_settings import (
    filled,
    gives_fixed,
    login_password,
    masks_of,
    required,
    then,
    whole_number,
)
from tjc.importer.converters.file_settings import encoding_of
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.model import Component
from tjc.importer.parts import Part
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

Options = dict[str, object]
_IDLE = (
    *("MOVE_TO_THE_CURRENT_DIRECTORY", "IGNORE_FAILURE_AT_QUIT", "REMOTE_VERIFICATION"),
    *(
        "USE_STRICT_REPLY_PARSING",
        "PRINT_MESSAGE",
        "CONFIG_CLIENT",
        "USE_ENCODING",
        "SFTP",
        "FTPS",
    ),
)
_OVERWRITES = {
    "never": "never",
    "always": "always",
    "size_differ": "size_differs",
    "overwrite": "always",
}


def _protocol(component: Component) -> str:
    settings = component.settings
    if settings.is_on("SFTP") or not settings.is_on("FTPS"):
        return "sftp" if settings.is_on("SFTP") else "ftp"
    is_explicit = settings.values.get("SECURITY_MODE", "").upper() == "EXPLICIT"
    return "ftps" if is_explicit else "ftps_implicit"


def _described(draft: Draft) -> Part:
    is_opener, protocol = draft.component.kind == "tFTPConnection", _protocol(
        draft.component
    )
    has_own_port = protocol.startswith("ftps") and draft.text("FTPS_PORT")
    options: Options = {
        "protocol": protocol,
        "host": required(draft, "HOST"),
        "port": whole_number(draft, "FTPS_PORT" if has_own_port else "PORT"),
        "user": draft.value("USER" if is_opener else "USERNAME"),
    }
    if protocol == "sftp" and draft.text("AUTH_METHOD") == "PUBLICKEY":
        phrase = draft.value("PASSPHRASE")
        options["key_file"] = required(draft, "PRIVATEKEY")
        options["passphrase"] = phrase if phrase and phrase.constant is None else None
    else:
        options["password"] = login_password(draft, "PASS" if is_opener else "PASSWORD")
    if protocol != "sftp":
        options["passive"] = draft.text("CONNECT_MODE") != "ACTIVE"
        options["encoding"] = encoding_of(draft)
    trusts_any = protocol == "sftp" or (
        protocol != "ftp" and not filled(draft, "KEYSTORE_FILE")
    )
    part = draft.made("tFTPConnection", **options, verify=not trusts_any)
    if trusts_any:
        better = "host_key" if protocol == "sftp" else "ca_file"
        part.comments.append(
            f"Talend trusted any server. Give `{better}` in place of verify=False."
        )
    elif protocol != "ftp":
        draft.differs(
            "An FTPS server is checked against the system's certificates, and not a Java keystore."
        )
    return part


def _opener(draft: Draft) -> Component:
    found = draft.job.components.get(draft.text("CONNECTION"))
    if not found or found.kind != "tFTPConnection":
        raise Untranslatable("a connection that the job lacks")
    return found


def _connection(draft: Draft) -> tuple[tree.Name, str]:
    """Its name and its protocol."""
    if not draft.flag("USE_EXISTING_CONNECTION"):
        draft.spare.append(_described(draft))
        return nodes.name(draft.spare[-1].name), _protocol(draft.component)
    draft.read.add("USE_PROXY")
    opener, folder = _opener(draft), draft.text("REMOTEDIR")
    is_relative = folder[:1] == '"' and folder[1:2] not in '/"' and folder != '"."'
    if is_relative and draft.flag("MOVE_TO_THE_CURRENT_DIRECTORY", True):
        draft.differs(
            "A relative remote folder always starts from the login's; Talend stayed in the last one used."
        )
    return nodes.name(draft.job.names[opener.name]), _protocol(opener)


@converts("tFTPConnection", ignores=_IDLE)
def _connect(draft: Draft) -> None:
    draft.append(_described(draft))


@converts("tFTPClose")
def _close(draft: Draft) -> None:
    opener = _opener(draft).name
    if any(opener in (it.source, it.target) for it in draft.job.links):
        draft.add("tFTPClose", connection=nodes.name(draft.job.names[opener]))


@converts("tFTPFileList", ignores=_IDLE)
def _list(draft: Draft) -> None:
    connection, _ = _connection(draft)
    folder, masks = filled(draft, "REMOTEDIR"), masks_of(draft, "FILES")
    draft.add("tFTPFileList", connection=connection, remote_dir=folder, masks=masks)
    draft.differs("tFTPFileList gives files alone, sorted by name.")


@converts("tFTPFileExist|tFTPFileProperties", ignores=_IDLE)
def _inquire(draft: Draft) -> None:
    kind, (connection, _) = draft.component.kind, _connection(draft)
    draft.add(
        kind,
        connection=connection,
        remote_dir=filled(draft, "REMOTEDIR"),
        file=required(draft, "FILENAME"),
    )
    if kind == "tFTPFileProperties":
        gives_fixed(draft, REMOTE_PROPERTIES)
        draft.differs("A missing file in tFTPFileProperties stops the job.")


@converts("tFTP(Get|Put|Delete|Rename)", ignores=_IDLE)
def _transfer(draft: Draft) -> None:
    kind, (connection, protocol) = draft.component.kind, _connection(draft)
    if kind == "tFTPDelete" and draft.text("TARGET_TYPE", "FILE") != "FILE":
        raise Untranslatable("deleting remote folders")
    options: Options = {
        "connection": connection,
        "remote_dir": filled(draft, "REMOTEDIR"),
    }
    if kind in ("tFTPGet", "tFTPPut"):
        options["local_dir"] = required(draft, "LOCALDIR")
        if protocol != "sftp" and draft.text("MODE") == "ascii":
            draft.differs(
                "FTP transfers are binary; in Talend's ascii mode the server could change line ends."
            )
    if kind != "tFTPDelete":
        options["overwrite"] = _overwrite(draft, protocol)
    if kind == "tFTPPut":
        options["create_dir"] = draft.flag("CREATE_DIR_IF_NOT_EXIST")
    dies = draft.flag("DIE_ON_ERROR", True)
    for files in _selections(draft, options):
        then(draft, kind, **options | files, die_on_error=dies)


def _overwrite(draft: Draft, protocol: str) -> str:
    choice = draft.text("OVERWRITE", "never")
    if protocol == "sftp":
        choice = draft.text("SFTPOVERWRITE", "overwrite")
    elif protocol != "ftp":
        choice = draft.text("FTPSOVERWRITE", choice)
    if choice not in _OVERWRITES:
        raise Untranslatable(f"a transfer in {choice} mode")
    return _OVERWRITES[choice]


def _selections(draft: Draft, options: Options) -> list[Options]:
    """Plain masks go together; one with a folder or a new name takes a component."""
    kind = draft.component.kind
    plain: list[Value] = []
    found: list[Options] = []
    for row in draft.table("FILES"):
        code, new = row.get("FILEMASK", "").strip(), row.get("NEWNAME", "").strip()
        if code in ("", '""'):
            continue
        mask, name = revealed(draft.java(code, "String")), draft.java(
            new or '""', "String"
        )
        if kind == "tFTPGet" and mask.constant == "*":
            draft.differs(
                "tFTPGet with the mask * takes no subfolders; Talend took them too."
            )
        if name.constant != "" and new != code:
            found.append({"file": mask, **_new_place(kind, revealed(name), new)})
        elif "/" in code or "FILEPATH" in code:
            found.append(_in_folder(kind, mask, options) | {"missing_ok": True})
        elif kind != "tFTPRename":
            plain.append(mask)
    together: Options = {
        "masks": plain,
        "missing_ok": not all("*" in str(it.constant) for it in plain),
    }
    if kind == "tFTPDelete" or any(it.constant != "*" for it in plain):
        return [together] * bool(plain) + found
    return [{}] * bool(plain) + found


def _new_place(kind: str, name: Value, code: str) -> Options:
    if "/" not in code:
        return {"new_name": name}
    if kind != "tFTPRename" or not code.startswith('"/'):
        raise Untranslatable("a new remote name with a relative folder")
    return {
        "new_dir": nodes.call("file_folder", name),
        "new_name": nodes.call("file_name", name),
    }


def _in_folder(kind: str, mask: Value, options: Options) -> Options:
    """A mask's folder is below the local one, or in place of the remote one."""
    pieces: tuple[object, object] = nodes.call("file_folder", mask), nodes.call(
        "file_name", mask
    )
    if isinstance(text := mask.constant, str):
        pieces = posixpath.split(text)
    if kind == "tFTPPut":
        return {
            "local_dir": nodes.formatted([options["local_dir"], "/", pieces[0]]),
            "masks": [pieces[1]],
        }
    return {"remote_dir": pieces[0], "masks": [pieces[1]]}
