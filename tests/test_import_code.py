"""tJava, tJavaRow, tJavaFlex and routines, imported and run."""

from itertools import pairwise

import tjc

PEOPLE = "name String, age Integer"


def people(job):
    """Gives ann 30, bob 17 and cy with no age, along row1."""
    rows = 'String[] names = {"ann", "bob", "cy"}; Integer[] ages = {30, 17, null};'
    return job.add(
        "tJavaFlex",
        PEOPLE,
        CODE_START=rows + "for (int i = 0; i < names.length; i++) {",
        CODE_MAIN="row1.name = names[i]; row1.age = ages[i];",
        CODE_END="}",
    )


def in_turn(job, *blocks):
    names = [job.add("tJava", CODE=it) for it in blocks]
    for first, second in pairwise(names):
        job.link(first, second, "SUBJOB_OK")


def logged(job, *names):
    columns = job.root.findall("node")[-1].find("metadata")
    log = job.add("tLogRow", "", FIELDSEPARATOR='"|"')
    job.root.findall("node")[-1].find("metadata").extend(columns)
    job.chain(*names, log)


def test_blocks_that_only_assign_or_print_need_no_python(talend):
    job = talend.job()
    job.context(dir="in", limit=("Integer", "3"))
    in_turn(
        job,
        'String foo = "bar";',
        '// Twice as many.\ncontext.limit = context.limit * 2; context.dir = context.dir + "/x";',
        'globalMap.put("half", context.limit / 4); globalMap.put("none", null);',
        'System.out.println(context.dir + (Integer) globalMap.get("half"));\n'
        'System.out.println((String) globalMap.get("none"));',
    )
    assert talend.output() == "in/x1\nnull\n"
    source = talend.source()
    assert all(it in source for it in ("tSetContext", "tSetGlobalVar", "tMsgBox"))
    assert "# Twice as many." in source and "foo" not in source


def test_row_code_that_only_assigns_is_a_map(talend):
    job = talend.job()
    code = """
        String big = input_row.name.toUpperCase();
        output_row.name = big + big;
        if (input_row.age == null) output_row.band = "?";
        else if (row1.age >= 18) { output_row.band = "adult"; }
        else { output_row.band = "child"; }
    """
    columns = "name String, age Integer, band String, n int"
    logged(job, people(job), job.add("tJavaRow", columns, CODE=code))
    assert talend.output() == "ANNANN||adult|0\nBOBBOB||child|0\nCYCY||?|0\n"
    assert "tMap" in talend.source() and "tPythonRow" not in talend.source()


def test_output_columns_keep_their_values_and_continue_drops_a_row(talend):
    job = talend.job()
    code = """
        if (input_row.age != null) output_row.last = input_row.age;
        output_row.count++;
        if (input_row.name.equals("bob")) continue;
        output_row.name = input_row.name;
    """
    columns = "name String, age Integer, last Integer, count int"
    logged(job, people(job), job.add("tJavaRow", columns, CODE=code))
    assert talend.output() == "ann||30|1\ncy||17|3\n"


def test_flex_shares_its_variables_and_copies_columns(talend):
    job = talend.job()
    source = people(job)
    flex = job.add(
        "tJavaFlex",
        PEOPLE,
        DATA_AUTO_PROPAGATE=True,
        CODE_START="int total = 0; String seen = null;",
        CODE_MAIN="if (row1.age != null) total += row1.age; row2.age = total; seen += row1.name;",
        CODE_END='System.out.println(seen + " " + total);',
    )
    once = job.add("tJava", PEOPLE, CODE='System.out.println("once " + row2.name);')
    logged(job, source, flex, once)
    assert talend.output() == "once null\nann|30\nbob|47\ncy|47\nnullannbobcy 47\n"


def test_flex_iterates_and_later_components_see_its_variables(talend):
    job = talend.job()
    loop = job.add(
        "tJavaFlex",
        CODE_START="int sum = 0; for (int i = 1; i <= 3; i++) {",
        CODE_MAIN='String word = "w" + i;',
        CODE_END='} System.out.println("sum " + sum);',
    )
    show = job.add("tJava", CODE="System.out.println(word + i);")
    add = job.add("tJava", CODE="sum += i;")
    job.link(loop, show, "ITERATE")
    job.link(loop, add, "ITERATE")
    job.link(loop, job.add("tJava", CODE='System.out.println("end");'), "SUBJOB_OK")
    assert talend.output() == "w11\nw22\nw33\nsum 6\nend\n"


def test_exit_and_throw(talend):
    for name, code in {
        "Clean": "System.exit(0);",
        "Coded": "System.exit(7);",
        "Thrown": 'throw new IllegalStateException("no " + 1);',
    }.items():
        in_turn(
            talend.job(name), f'System.out.print("a"); {code}', 'System.out.print("b");'
        )
    runs = [talend.run(it) for it in ("Clean", "Coded", "Thrown")]
    assert [(it.returncode, it.stdout) for it in runs] == [(0, "a"), (7, "a"), (1, "a")]
    assert "no 1" in runs[2].stderr


TOOLS = """package routines;
public class tools {
    public static final String MARK = "#";
    static int calls;
    static Object engine = com.acme.Engine.start();

    /**
     * Marks a text.
     * {talendTypes} String
     */
    public static String tag(String text) { calls++; return MARK + text + Other.count(); }
    public static String tag(int number) { return tag("n" + number); }
    public static int calls() { return calls; }
    public static String all(String... texts) { return "" + texts.length; }
    public static void remote() { int kept = 1; com.acme.Engine.run(kept); }
}"""
OTHER = """package routines;
public class Other {
    public static int count() { return tools.calls(); }
    public static void far() { tools.remote(); }
}"""


def test_routines_call_each_other_and_a_todo_blocks_only_who_reaches_it(
    talend, project
):
    talend.routine("tools", TOOLS)
    talend.routine("Other", OTHER)
    in_turn(
        talend.job(),
        'System.out.println(tools.tag("a") + routines.tools.tag(5) + tools.MARK);',
        'String s = tools.all("a", "b"); System.out.print(s + tools.calls);',
    )
    in_turn(talend.job("Blocked"), "Other.far();")
    assert talend.output() == "#a1#n52#\n22"
    blocked = talend.imported()["Blocked"]
    assert list(map(str, blocked.todos)) == ["tools: the method Engine.run"]
    errors = tjc.check(project.folder / "jobs" / blocked.output)
    assert [it.message for it in errors] == ["to do: the method Engine.run"]
    python = project.read("jobs/lib/tools.py")
    assert '"""Marks a text."""' in python and "talendTypes" not in python
    assert "kept = 1" in python and "com.acme.Engine.run(kept);" in python


def test_only_the_untranslatable_statement_is_a_todo(talend, project):
    in_turn(talend.job(), 'int n = 2;\nAcme.send("\\d", n);\nSystem.out.println(n);')
    assert "print(" in talend.source()
    errors = tjc.check(project.folder / "jobs/Test.tdsl")
    assert [it.message for it in errors] == ["to do: the method Acme.send"]


def test_passwords_in_java_come_from_the_environment(talend, project):
    talend.routine(
        "Vault",
        'public class Vault { public static String key() { String pwd = "hunter1"; return pwd; } }',
    )
    job = talend.job()
    job.context(password="")
    in_turn(
        job,
        '// password = "hunter2"\ncontext.password = "hunter3";'
        'System.out.println(context.password.length() + " " + Vault.key().length() + context.password);',
    )
    in_turn(
        talend.job("Open"),
        'DriverManager.getConnection(url("a", "b"), "me", "hunter4");',
    )
    in_turn(talend.job("Broken"), 'String pwd = "hunter5"; }')
    secrets = {"TJAVA_1_PASSWORD": "abc", "VAULT_PWD": "abcde"}
    assert talend.output(env=secrets) == "3 5****\n"
    written = [it for it in (project.folder / "jobs").rglob("*") if it.is_file()]
    assert not any("hunter" in it.read_text() for it in written)


def test_an_expression_that_needs_python_becomes_a_routine(talend):
    job = talend.job()
    fill = job.add(
        "tJava",
        CODE='List<String> seen = new ArrayList<>(); seen.add("a"); globalMap.put("seen", seen);',
    )
    names = job.add("tJava", CODE='globalMap.put("names", "a,b".split(","));')
    count = (
        'System.out.println(((String[]) globalMap.get("names")).length + this.jobName);'
    )
    job.link(names, job.add("tJava", CODE=count), "SUBJOB_OK")
    for size in (1, 2):
        job.link(
            fill,
            job.add("tJava", CODE=f'System.out.println("{size}");'),
            "RUN_IF",
            CONDITION=f'((List<String>) globalMap.get("seen")).size() == {size}',
        )
    assert sorted(talend.output().split()) == ["1", "2Test"]


def test_a_loop_around_the_reader_gives_its_rows_again(talend, project):
    project.write("in.csv", "a\nb\n")
    job = talend.job()
    reader = job.add(
        "tFileInputDelimited",
        "name String",
        FILENAME='"in.csv"',
        FIELDSEPARATOR='";"',
        ROWSEPARATOR='"\\n"',
        HEADER="0",
    )
    flex = job.add(
        "tJavaFlex",
        PEOPLE,
        DATA_AUTO_PROPAGATE=True,
        CODE_START="for (int i = 1; i < 3; i++) {",
        CODE_MAIN="row2.age = i;",
        CODE_END="}",
    )
    logged(job, reader, flex)
    job.link(reader, job.add("tJava", CODE='System.out.println("end");'), "SUBJOB_OK")
    assert talend.output() == "a|1\nb|1\na|2\nb|2\nend\n"


def test_code_in_a_flow_cannot_name_its_readers_file(talend):
    job = talend.job()
    job.context(file="early.csv")
    reader = job.add(
        "tFileInputDelimited",
        "name String",
        FILENAME="context.file",
        FIELDSEPARATOR='";"',
        ROWSEPARATOR='"\\n"',
        HEADER="0",
    )
    logged(
        job, reader, job.add("tJava", "name String", CODE='context.file = "late.csv";')
    )
    (todo,) = talend.imported()["Test"].todos
    assert todo.cause == "code in a flow that sets what its reader starts with"


def test_a_try_around_an_iterate_link_recovers(talend):
    job = talend.job()
    guard = job.add(
        "tJavaFlex",
        CODE_START="try {",
        CODE_END='} catch (Exception e) { System.out.println(e.getMessage().contains("oh")); }',
    )
    first = job.add("tJava", CODE="System.out.println(isChildJob);")
    job.link(guard, first, "ITERATE")
    job.link(first, job.add("tJava", CODE='throw new Exception("oh");'), "COMPONENT_OK")
    job.link(guard, job.add("tJava", CODE='System.out.println("end");'), "SUBJOB_OK")
    assert talend.output() == "false\ntrue\nend\n"


def test_names_that_python_reserves(talend):
    job = talend.job()
    job.context(**{"from": "a"})
    code = "String in = context.from; in += input_row.name; context.from = in; output_row.is = in;"
    logged(job, people(job), job.add("tJavaRow", "is String", CODE=code))
    assert talend.output() == "aann\naannbob\naannbobcy\n"


def test_row_code_iterates_once_for_each_row(talend):
    job = talend.job()
    keep = job.add("tJavaRow", PEOPLE, CODE='globalMap.put("n", input_row.name);')
    job.chain(people(job), keep)
    job.link(
        keep, job.add("tJava", CODE='System.out.print(globalMap.get("n"));'), "ITERATE"
    )
    assert talend.output() == "annbobcy"
