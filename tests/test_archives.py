"""Packing and unpacking. Names that try to escape lead only into the scratch folder."""

import gzip
import io
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from test_file_management import OLD, contents, expect_errors, fill

FILES = {"a.csv": "A" * 1000, "é b.txt": "B", "sub/c.csv": "C"}


def zipped(*members, compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as packed:
        for name, text in members:
            packed.writestr(name, text)
    return data.getvalue()


def tarred(*members):
    """Each member is a name and its text, or a name and its attributes."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as packed:
        for name, body in members:
            member = tarfile.TarInfo(name)
            if isinstance(body, dict):
                for key, value in body.items():
                    setattr(member, key, value)
                body = ""
            member.size = len(body)
            packed.addfile(member, io.BytesIO(body.encode()))
    return data.getvalue()


def test_each_format_there_and_back(project):
    fill(project, d=FILES)
    (project.folder / "d/empty").mkdir()
    (project.folder / "d/a.csv").chmod(0o700)
    names = ["x.zip", "x.tar", "x.tar.gz", "x.TGZ"]
    project.output(
        "\n".join(
            f"""tFileArchive(source="d", archive="packed/{name}")
            tFileUnarchive(archive="packed/{name}", directory="out/{name}")"""
            for name in names
        )
    )
    for name in names:
        out = project.folder / "out" / name
        assert contents(out) == FILES and (out / "empty").is_dir()
        status = (out / "a.csv").stat()
        assert (status.st_mtime, status.st_mode & 0o777) == (OLD, 0o700)
    with tarfile.open(project.folder / "packed/x.TGZ", "r:gz") as packed:
        assert packed.getnames() == ["a.csv", "empty", "sub", "sub/c.csv", "é b.txt"]


def test_packing_options(project):
    fill(project, d=FILES)
    project.write("kept.zip", "old")
    printed = project.output("""
        tFileArchive(source="d", archive="csv.jar", format="zip", masks=["*.csv"], level=0)
        tFileArchive(source="d", archive="top.zip", recursive=False, exclude=["*.txt"])
        tFileArchive(source="d/a.csv", archive="a.csv.gz")
        tFileUnarchive(archive="a.csv.gz", directory="out")
        tFileArchive(source="d", archive="kept.zip", if_exists="skip")
        tFileArchive(source="d", archive="d/self.zip")
        z = tFileArchive(source="d", archive="d/self.zip")
        tMsgBox(message=f"{z.NB_FILE} {z.ARCHIVE_FILENAME} {z.ARCHIVE_FILEPATH}")""")
    assert printed == f"3 self.zip {project.folder}/d/self.zip\n"
    for name, members in {
        "csv.jar": ["a.csv", "sub/c.csv"],
        "top.zip": ["a.csv"],
        "d/self.zip": ["a.csv", "sub/", "sub/c.csv", "é b.txt"],
    }.items():
        with zipfile.ZipFile(project.folder / name) as packed:
            assert packed.namelist() == members
            assert (packed.infolist()[0].compress_size > 1000) == (name == "csv.jar")
    assert gzip.decompress((project.folder / "a.csv.gz").read_bytes()) == b"A" * 1000
    assert project.read("out/a.csv") == FILES["a.csv"]
    assert project.read("kept.zip") == "old"


def test_failed_packing_keeps_the_old_archive(project):
    fill(project, w={"d/a": "A", "old.zip": "old"})
    os.mkfifo(project.folder / "w/d/pipe")
    expect_errors(
        project,
        {
            'tFileArchive(source="w/d", archive="w/old.zip")': "w/d/pipe is a pipe",
            'tFileArchive(source="w/gone", archive="w/old.zip")': "No such file",
            'tFileArchive(source="w/old.zip", archive="w/old.zip")': "its own source",
            'tFileArchive(source="w/d", archive="w/old.zip", if_exists="fail")': "already exists",
            'tFileArchive(source="w/d", archive="w/d.gz")': "is a folder",
            'tFileArchive(source="w/d", archive="w/d.rar")': "give its `format`",
        },
    )
    assert contents(project.folder / "w") == {"d/a": "A", "old.zip": "old"}


def test_unpacking_options(project):
    link = {"type": tarfile.SYMTYPE, "linkname": "a"}
    project.write("x.tar", tarred(("./p/b", "B"), ("q/a", "A"), ("link", link)))
    windows = zipped(("dir\\cafX", "C")).replace(b"cafX", "café".encode("cp850"))
    project.write("windows.zip", windows)
    project.write("mac.zip", zipped(("cafXX", "C")).replace(b"XX", "é".encode()))
    fill(project, flat={"a": "old"}, outside={"f": "kept"})
    (project.folder / "flat/b").symlink_to("../outside/f")
    printed = project.output("""
        u = tFileUnarchive(archive="x.tar", directory="flat", flatten=True, skip_links=True)
        u.iterate -> tMsgBox(message=f"{u.NB_FILE} {u.CURRENT_FILE}")
        again = tFileUnarchive(
            archive="x.tar", directory="flat", flatten=True, skip_links=True, if_exists="skip")
        tMsgBox(message=str(again.NB_FILE))
        tFileUnarchive(archive="windows.zip", directory="names", encoding="cp850")
        tFileUnarchive(archive="mac.zip", directory="names")""")
    assert printed == "1 a\n2 b\n0\n"
    assert contents(project.folder / "flat") == {"a": "A", "b": "B"}
    assert project.read("outside/f") == "kept"
    assert contents(project.folder / "names") == {"dir/café": "C", "café": "C"}


def test_a_refused_archive_leaves_nothing(project):
    good = ("good", "new")
    whole = tarred(good, ("second", "x" * 2000))
    packed = gzip.compress(whole)
    outside = str(project.folder / "w/outside")
    symlink = zipfile.ZipInfo("l")
    symlink.external_attr = 0o120777 << 16
    cases = {
        "up.zip": (zipped(good, ("../outside/f", "")), "would lie outside"),
        "back.zip": (zipped(good, ("..\\outside\\f", "")), "would lie outside"),
        "absolute.tar": (tarred(good, (f"{outside}/f", "")), "would lie outside"),
        "through.zip": (zipped(good, ("door/f", "")), "leads out of"),
        "link.zip": (zipped(good, (symlink, outside)), "is a link"),
        "link.tar": (
            tarred(good, ("l", {"type": tarfile.SYMTYPE, "linkname": outside})),
            "is a link",
        ),
        "hard.tar": (
            tarred(good, ("l", {"type": tarfile.LNKTYPE, "linkname": "good"})),
            "is a link",
        ),
        "twice.tar": (tarred(good, good), "two files would both become"),
        "clash.zip": (zipped(("new", ""), ("new/f", "")), "where a folder is needed"),
        "dot.tar": (tarred(good, (".", "")), "where a file is needed"),
        "long.zip": (zipped(good, ("n" * 300, "")), "too long"),
        "crc.zip": (zipped(good, ("b", "12345")).replace(b"12345", b"54321"), "CRC"),
        "bzip.zip": (
            zipped(good, compression=zipfile.ZIP_BZIP2),
            "other means than deflate",
        ),
        "names.zip": (zipped(("cafX", "")).replace(b"cafX", b"caf\x82"), "cp850"),
        "text.zip": (b"<html>", "not a zip file"),
        "text.gz": (b"<html>", "Not a gzipped file"),
        "empty.gz": (b"", "it is empty"),
        "cut.tar": (whole[:1024], "cut short"),
        "cut_inside.tar": (whole[:2000], "unexpected end"),
        "header.tar": (whole[:1024] + b"?" + whole[1025:], "damaged"),
        "cut.tgz": (packed[:-5], "ended before"),
        "crc.tgz": (packed[:-8] + bytes(4) + packed[-4:], "CRC"),
        "pax.tgz": (
            gzip.compress(tarred(("a", {"pax_headers": {"comment": "x" * 2**21}}))),
            "1 MiB",
        ),
        "many.zip": (zipped(*((str(it), "") for it in range(6))), "over 5 entries"),
        "many.tar": (tarred(*((str(it), "") for it in range(6))), "over 5 entries"),
        "deep.zip": (zipped(("a/b/c/d/e/f/g", "")), "over 5 entries"),
        "big.zip": (zipped(good, ("b", "x" * 3000)), "over 3000 bytes"),
        "big.tar": (tarred(good, ("b", "x" * 3000)), "over 3000 bytes"),
        "big.gz": (gzip.compress(bytes(3001)), "over 3000 bytes"),
    }
    fill(project, w={"out/good": "old", "outside/f": "kept"})
    (project.folder / "w/out/door").symlink_to(outside)
    project.write("w/out/self.zip", zipped(("self.zip", "")))
    before = {
        it: it.is_file() and it.read_bytes() for it in project.folder.glob("w/**/*")
    }
    for name, (data, _) in cases.items():
        project.write(name, data)
    limits = "max_bytes=3000, max_entries=5"
    expect_errors(
        project,
        {
            'tFileUnarchive(archive="crc.zip", directory="w/new/deep")': "cannot unpack crc.zip",
            'tFileUnarchive(archive="gone.zip", directory="w/new")': "gone.zip: No such file",
            'tFileUnarchive(archive="w/out/self.zip", directory="w/out")': "replace the archive",
            'tFileUnarchive(archive="big.zip", directory="w/out", if_exists="fail")': "already exists",
        }
        | {
            f'tFileUnarchive(archive="{name}", directory="w/out", {limits})': message
            for name, (_, message) in cases.items()
        },
    )
    assert {
        it: it.is_file() and it.read_bytes() for it in project.folder.glob("w/**/*")
    } == before


@pytest.mark.skipif(not shutil.which("zip"), reason="needs the zip program")
def test_a_zip_with_a_password(project):
    project.write("a.txt", "hidden")
    subprocess.run(
        ["zip", "-qP", "sesame", "x.zip", "a.txt"], cwd=project.folder, check=True
    )
    project.compile("""job Test {
        context { key: secret? = getenv("KEY") }
        tFileUnarchive(archive="x.zip", directory="out", password=context.key)
    }""")
    assert "needs a `password`" in project.run("Test").stderr
    wrong = project.run("Test", "--log4jLevel=debug", env={"KEY": "barley"})
    assert wrong.returncode == 1 and "barley" not in wrong.stderr
    assert not (project.folder / "out").exists()
    assert project.run("Test", env={"KEY": "sesame"}).returncode == 0
    assert project.read("out/a.txt") == "hidden"
