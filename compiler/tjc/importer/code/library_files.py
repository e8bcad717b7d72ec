"""Files. A File or a Path is its name, as text."""

from tjc.importer.code.table_rows import python_only

_DEFAULT = "Java code that names no encoding reads and writes UTF-8, not the machine's."
_LISTED = "Java code gets a folder's files sorted by name."
_CHARSETS = {
    "UTF_8": "UTF-8",
    "ISO_8859_1": "ISO-8859-1",
    "US_ASCII": "US-ASCII",
    "UTF_16LE": "UTF-16LE",
    "UTF_16BE": "UTF-16BE",
}
SUPERTYPES = {
    **dict.fromkeys(("FileReader", "BufferedReader", "InputStreamReader"), ("Reader",)),
    **dict.fromkeys(
        ("FileWriter", "BufferedWriter", "OutputStreamWriter"), ("Writer",)
    ),
    **dict.fromkeys(("FileInputStream", "BufferedInputStream"), ("InputStream",)),
    **dict.fromkeys(("FileOutputStream", "BufferedOutputStream"), ("OutputStream",)),
}
METHODS = [
    *python_only(
        "StandardCharsets",
        {f"static .{name} -> Charset": repr(it) for name, it in _CHARSETS.items()},
    ),
    *python_only(
        "File",
        {
            "static Charset.forName(String) -> Charset; Charset.name() -> String": "a",
            "new(String)": "java.file_name(a)",
            "new(String, String); new(File, String)": "java.file_name(a, b)",
            "static .separator -> String; static .separatorChar -> char": "os.sep",
            ".exists() -> boolean; static Files.exists(Path) -> boolean": "os.path.exists(a)",
            ".isFile() -> boolean; static Files.isRegularFile(Path) -> boolean": "os.path.isfile(a)",
            ".isDirectory() -> boolean; static Files.isDirectory(Path) -> boolean": "os.path.isdir(a)",
            ".canRead() -> boolean": "os.access(a, os.R_OK)",
            ".canWrite() -> boolean": "os.access(a, os.W_OK)",
            ".getName() -> String; Path.getFileName() -> Path": "os.path.basename(a)",
            ".getParent() -> String?; .getParentFile() -> File?; Path.getParent() -> Path?": "os.path.dirname(a) or None",
            ".getPath|toString() -> String; .toPath() -> Path; Path.toString() -> String; Path.toFile() -> File": "a",
            ".getAbsolutePath() -> String; .getAbsoluteFile() -> File; Path.toAbsolutePath() -> Path": "os.path.join(os.getcwd(), a)",
            ".getCanonicalPath() -> String; .getCanonicalFile() -> File": "os.path.realpath(a)",
            ".length() -> long": "os.path.getsize(a) if os.path.exists(a) else 0",
            ".lastModified() -> long": "os.stat(a).st_mtime_ns // 1_000_000 if os.path.exists(a) else 0",
            ".mkdir() -> boolean": "java.succeeds(os.mkdir, a)",
            ".mkdirs() -> boolean": "java.succeeds(os.makedirs, a)",
            ".delete() -> boolean": "java.succeeds(java.delete_file, a)",
            ".renameTo(File) -> boolean": "java.succeeds(os.rename, a, b)",
            ".createNewFile() -> boolean": "java.create_file(a)",
        },
    ),
    *python_only(
        "File",
        {
            ".list() -> String[]?": "sorted(os.listdir(a)) if os.path.isdir(a) else None",
            ".listFiles() -> File[]?": "java.list_files(a)",
        },
        _LISTED,
    ),
    *python_only(
        "Files",
        {
            "static Paths|Path.get|of(String) -> Path": "java.file_name(a)",
            "static Paths|Path.get|of(String, String...) -> Path": "java.file_name(a, *b)",
            "Path.resolve(String) -> Path; Path.resolve(Path) -> Path": "os.path.join(a, b)",
            "static StandardCopyOption.REPLACE_EXISTING -> Replacing": "True",
            "static StandardOpenOption.APPEND -> OpenOption": "'APPEND'",
            "static StandardOpenOption.CREATE -> OpenOption": "'CREATE'",
            "static .notExists(Path) -> boolean": "not os.path.exists(a)",
            "static .size(Path) -> long": "os.path.getsize(a)",
            "static .createDirectories(Path)": "os.makedirs(a, exist_ok=True)",
            "static .createDirectory(Path)": "os.mkdir(a)",
            "static .createFile(Path)": "Path(a).touch(exist_ok=False)",
            "static .delete(Path)": "java.delete_file(a)",
            "static .deleteIfExists(Path) -> boolean": "java.delete_file(a) if os.path.lexists(a) else False",
            "static .copy(Path, Path)": "java.copy_file(a, b)",
            "static .copy(Path, Path, Replacing)": "java.copy_file(a, b, replace=True)",
            "static .move(Path, Path)": "java.move_file(a, b)",
            "static .move(Path, Path, Replacing)": "java.move_file(a, b, replace=True)",
            "static .readAllBytes(Path) -> byte[]": "Path(a).read_bytes()",
            "static .readString(Path) -> String": "Path(a).read_bytes().decode()",
            "static .readAllLines(Path) -> List<String>": "java.read_lines(a, 'UTF-8')",
            "static .readAllLines(Path, Charset) -> List<String>": "java.read_lines(a, b)",
            "static .write(Path, byte[])": "Path(a).write_bytes(b)",
            "static .write(Path, byte[], OpenOption...)": "java.write_file(a, b, c)",
            "static .writeString(Path, String)": "Path(a).write_bytes(b.encode())",
            "static .newBufferedReader(Path) -> BufferedReader": "open(a, encoding='UTF-8')",
            "static .newBufferedReader(Path, Charset) -> BufferedReader": "open(a, encoding=b)",
            "static .newBufferedWriter(Path) -> BufferedWriter": "java.file_writer(a)",
        },
    ),
    *python_only(
        "",
        {
            "new FileReader(String); new FileReader(File)": "java.text_reader(open(a, 'rb'))",
            "new InputStreamReader(InputStream)": "java.text_reader(a)",
            "new FileWriter|PrintWriter(String); new FileWriter|PrintWriter(File)": "java.file_writer(a)",
            "new FileWriter(String, boolean); new FileWriter(File, boolean)": "java.file_writer(a, append=b)",
            "new OutputStreamWriter|PrintWriter(OutputStream)": "java.text_writer(a)",
            "new String(byte[])": "a.decode('UTF-8', 'replace')",
            "String.getBytes() -> byte[]": "a.encode()",
        },
        _DEFAULT,
    ),
    *python_only(
        "",
        {
            "new String(byte[], String); new String(byte[], Charset)": "a.decode(b, 'replace')",
            "String.getBytes(String) -> byte[]; String.getBytes(Charset) -> byte[]": "a.encode(b, 'replace')",
            "new FileInputStream(String); new FileInputStream(File)": "open(a, 'rb')",
            "new FileOutputStream(String); new FileOutputStream(File)": "open(a, 'wb')",
            "new FileOutputStream(String, boolean); new FileOutputStream(File, boolean)": "open(a, 'ab' if b else 'wb')",
            "new InputStreamReader(InputStream, String); new InputStreamReader(InputStream, Charset)": "java.text_reader(a, b)",
            "new OutputStreamWriter(OutputStream, String); new OutputStreamWriter(OutputStream, Charset)": "java.text_writer(a, b)",
            "new PrintWriter(String, String); new PrintWriter(File, String)": "java.text_writer(open(a, 'wb'), b)",
            "new BufferedReader(Reader); new BufferedWriter|PrintWriter(Writer)": "a",
            "new BufferedInputStream(InputStream); new BufferedOutputStream(OutputStream)": "a",
            "BufferedReader.readLine() -> String?": "java.read_line(a)",
            "InputStream.read(byte[]) -> int": "a.readinto(b) or -1",
            "InputStream.readAllBytes() -> byte[]": "a.read()",
            "Writer.write|append(String); Writer.write|append(char); OutputStream.write(byte[])": "a.write(b)",
            "OutputStream.write(byte[], int, int)": "a.write(b[c:c + d])",
            "BufferedWriter.newLine()": "a.write(os.linesep)",
            "Writer|OutputStream.flush()": "a.flush()",
            "Reader|Writer|InputStream|OutputStream.close()": "a.close()",
        },
    ),
]
