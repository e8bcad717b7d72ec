"""Printing, logging, exits, clocks and chance."""

from tjc.importer.code.table_rows import python_only
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.table import Spelling
from tjc.importer.java.texts import text_of
from tjc.importer.values import Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

_CLEAN_EXIT = "System.exit(0) ends the process at once; unfinished flows write nothing."
_FAILING_EXIT = "System.exit fails the job, so its handlers and tPostjob still run."
_LOGGED = "Log4j's warnings and errors go to standard error, and the rest nowhere."
_PYTHON_TYPES = {
    "String": "str",
    "Integer|Long": "int",
    "Double|Float": "float",
    "Boolean": "bool",
    "BigDecimal": "Decimal",
    "Date": "datetime",
    "List|ArrayList": "list",
    "Map|HashMap": "dict",
}
SUPERTYPES = {"PrintWriter": ["PrintStream", "Writer"], "SecureRandom": ["Random"]}


def as_text(value: Value) -> Value:
    """As `print` and `append` take it."""
    if value.type == "char[]":
        return Value(spelt("''.join(a)", value), "String")
    return text_of(value, True)


def _printing(**options: object) -> Spelling:
    def spell(t: Translator, stream: Value, *given: Value) -> tree.Node:
        place = {"file": stream} if python_text(stream.node) != "sys.stdout" else {}
        return nodes.call("print", *map(as_text, given), **options, **place)

    return spell


def _formatted(t: Translator, stream: Value, *given: Value) -> Value:
    return t.invoke(stream, "print", [t.invoke("String", "format", given)])


def _exit(t: Translator, status: Value) -> tree.Node:
    if status.constant != 0:
        t.differs(_FAILING_EXIT)
    if not status.constant:
        t.differs(_CLEAN_EXIT)
    return spelt("java.end_process(a)", status)


def _logging(level: str) -> Spelling:
    return lambda t, log, message, *error: nodes.method(log, level, as_text(message))


def _sleep(t: Translator, time: Value) -> tree.Node:
    if isinstance(known := time.constant, int):
        return spelt("time.sleep(a)", known / 1000 if known % 1000 else known // 1000)
    return spelt("time.sleep(a / 1000)", time)


METHODS = [
    *python_only(
        "System",
        {
            "static .out -> PrintStream": "sys.stdout",
            "static .err -> PrintStream": "sys.stderr",
            "static .exit(int)": _exit,
            "static .gc()": "None",
            "static .nanoTime() -> long": "time.monotonic_ns()",
            "static .getenv(String) -> String?": "os.getenv(a)",
            "static Thread.sleep(long); Thread.sleep(long)": lambda t, *it: _sleep(
                t, it[-1]
            ),
            "static Thread.currentThread() -> Thread": "None",
            "Thread.interrupt()": "None",
        },
    ),
    *python_only(
        "TimeUnit",
        {
            "static .MILLISECONDS -> TimeUnit": "1",
            "static .SECONDS -> TimeUnit": "1000",
            "static .MINUTES -> TimeUnit": "60_000",
            "static .HOURS -> TimeUnit": "3_600_000",
            "static .DAYS -> TimeUnit": "86_400_000",
            ".sleep(long)": "time.sleep(b * a / 1000)",
            ".convert(long, TimeUnit) -> long": "java.quotient(b * c, a)",
            ".toMillis(long) -> long": "b * a",
            ".toSeconds(long) -> long": "java.quotient(b * a, 1000)",
            ".toMinutes(long) -> long": "java.quotient(b * a, 60_000)",
            ".toHours(long) -> long": "java.quotient(b * a, 3_600_000)",
            ".toDays(long) -> long": "java.quotient(b * a, 86_400_000)",
        },
    ),
    *python_only(
        "PrintStream",
        {
            ".println(); .println(Object?)": _printing(),
            ".print(Object?)": _printing(end=""),
            ".printf|format(String, Object?...)": _formatted,
            ".flush()": "a.flush()",
        },
    ),
    *python_only(
        "Logger",
        {
            "static Logger|LogManager|LoggerFactory.getLogger(Object) -> Logger": "java.logger()",
            ".trace|debug(Object?)": _logging("debug"),
            ".info(Object?)": _logging("info"),
            ".warn|warning(Object?); .warn(Object?, Throwable)": _logging("warning"),
            ".error|fatal|severe(Object?); .error|fatal(Object?, Throwable)": _logging(
                "error"
            ),
            ".isDebugEnabled|isTraceEnabled|isInfoEnabled() -> boolean": "False",
        },
        _LOGGED,
    ),
    *python_only(
        "Random",
        {
            "new()": "random.Random()",
            "new SecureRandom()": "random.SystemRandom()",
            "static ThreadLocalRandom.current() -> Random": "random",
            ".nextInt(int) -> int": "a.randrange(b)",
            ".nextInt(int, int) -> int": "a.randrange(b, c)",
            ".nextInt() -> int": "a.randrange(-2**31, 2**31)",
            ".nextLong() -> long": "a.randrange(-2**63, 2**63)",
            ".nextDouble() -> double": "a.random()",
            ".nextFloat() -> float": "a.randrange(2**24) / 2**24",
            ".nextBoolean() -> boolean": "a.random() < 0.5",
            ".nextGaussian() -> double": "a.gauss(0, 1)",
        },
    ),
    *python_only(
        "InstanceOf",
        {
            f"static .{names}(Object?) -> boolean": f"type(a) is {kind}"
            for names, kind in _PYTHON_TYPES.items()
        },
        "`instanceof` cannot tell an Integer from a Long, or a Float from a Double.",
    ),
]
