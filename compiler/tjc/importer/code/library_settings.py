"""Properties, and what the machine says of itself."""

from tjc.importer.code.table_rows import python_only

SUPERTYPES = {"Properties": ("Map",)}
METHODS = [
    *python_only(
        "Properties",
        {
            "new()": "{}",
            ".load(InputStream)": "a.update(java.read_properties(b.read().decode('ISO-8859-1')))",
            ".load(Reader)": "a.update(java.read_properties(b.read()))",
            ".getProperty(String) -> String?": "a.get(b)",
            ".getProperty(String, String?) -> String?": "a.get(b, c)",
            ".setProperty(String, String) -> String?": "java.put(a, b, c)",
        },
    ),
    *python_only(
        "InetAddress",
        {
            "static .getLocalHost() -> InetAddress": "java.gethostname()",
            ".getHostName() -> String": "a",
            "static System.getenv() -> Map<String,String>": "dict(os.environ)",
        },
    ),
]
