"""The parts of a path, and facts about the machine that runs the job."""

from tjc.functions.declaration import Function
from tjc.ir.expressions import Spelling
from tjc.ir.types import STR

FUNCTIONS = (
    *(
        Function(name, {"path": STR}, STR, Spelling(python), doc)
        for name, python, doc in (
            ("file_name", "os.path.basename(a)", "What follows the last `/`."),
            (
                "file_folder",
                "os.path.dirname(a) or '.'",
                "What is before the last `/`, or `.` if it has none.",
            ),
            (
                "file_stem",
                "os.path.splitext(os.path.basename(a))[0]",
                "The file's name without its last extension.",
            ),
            (
                "file_extension",
                "os.path.splitext(a)[1][1:]",
                "The last extension, without the dot; empty if it has none.",
            ),
            ("absolute_path", "os.path.abspath(a)", "The path from the root."),
        )
    ),
    *(
        Function(name, {}, STR, Spelling(python), doc)
        for name, python, doc in (
            ("home_folder", "os.path.expanduser('~')", "Java's `user.home`."),
            ("working_folder", "os.getcwd()", "Java's `user.dir`."),
            ("temp_folder", "temp_folder", "Java's `java.io.tmpdir`."),
            ("user_name", "login_name", "Java's `user.name`."),
            ("os_name", "os.uname().sysname", "Such as `Linux` or `Darwin`."),
            ("host_name", "os.uname().nodename", "The machine's name."),
        )
    ),
)
