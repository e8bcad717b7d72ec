"""Imported control, context, logging and file components, and the shape of a job."""

import sqlite3
import zipfile
from contextlib import closing
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, tostring

from talend_files import add_settings


def get(key, cast="String"):
    return f'(({cast}) globalMap.get("{key}"))'


def says(job, java):
    return job.add("tMsgBox", MESSAGE=java)


def lines(talend, job, columns, text):
    name = f"in{len(job.root)}.csv"
    talend.project.write(name, text)
    return job.add(
        "tFileInputDelimited", columns, FILENAME=f'"{name}"', FIELDSEPARATOR='";"'
    )


def in_turn(job, *names, connector="SUBJOB_OK"):
    for source, target in pairwise(names):
        job.link(source, target, connector)


def call(job, child, columns=None, **settings):
    return job.add(
        "tRunJob", columns, **{"PROCESS:PROCESS_TYPE_PROCESS": f"_{child}"}, **settings
    )


def params(**values):
    return [
        {"PARAM_NAME_COLUMN": k, "PARAM_VALUE_COLUMN": v} for k, v in values.items()
    ]


def test_loops(talend):
    job = talend.job()
    job.context(most=("Integer", "5"))
    down = job.add("tLoop", FORLOOP=True, FROM=3, TO=1, STEP=-2, INCREASE=False)
    value = get("tLoop_1_CURRENT_VALUE", "Integer")
    job.link(down, says(job, f'"for " + {value}'), "ITERATE")
    counted = job.add(
        "tLoop",
        WHILELOOP=True,
        DECLARATION="int i = 4",
        CONDITION="i < 9",
        ITERATION="i += 3",
    )
    job.link(counted, says(job, '"while " + i'), "ITERATE")
    shrinking = job.add("tLoop", FROM=1, TO="context.most", STEP=1)
    code = 'context.most = context.most - 2; System.out.println("pass");'
    job.link(shrinking, job.add("tJava", CODE=code), "ITERATE")
    each = job.add("tForeach", VALUES=[{"VALUE": '"a"'}, {"VALUE": '"b"'}])
    cells = [{"SCHEMA_COLUMN": "word", "VALUE": get("tForeach_1_CURRENT_VALUE")}]
    rows = job.add("tIterateToFlow", "word String, n int", MAPPING=cells)
    job.link(each, rows, "ITERATE", ENABLE_PARALLEL=True)
    job.link(rows, job.add("tLogRow", "word String, n int"))
    never = job.add("tLoop", FROM=1, TO=0, STEP=1)
    job.link(never, job.add("tSleep", PAUSE=60), "ITERATE")
    after = says(job, f'"then " + {get("tLoop_4_CURRENT_VALUE", "Integer")}')
    in_turn(job, down, counted, shrinking, each, never, after)
    assert talend.output().splitlines() == [
        *("for 3", "for 1", "while 4", "while 7", "pass", "pass"),
        *("a|0", "b|0", "then null"),
    ]


def test_rows_as_variables(talend):
    job, columns = talend.job(), "id int, name String"
    first = lines(talend, job, columns, "1;ann\n2;bob\n")
    job.link(first, each := job.add("tFlowToIterate", DEFAULT_MAP=True), name="people")
    job.link(each, says(job, f'{get("people.name")} + people.id'), "ITERATE")
    second = lines(talend, job, columns, "3;cy\n")
    keys = [{"KEY": '"who"', "VALUE": "id"}]
    job.link(second, own := job.add("tFlowToIterate", DEFAULT_MAP=False, MAP=keys))
    job.link(own, says(job, '"own " + globalMap.get("who")'), "ITERATE")
    third = lines(talend, job, columns, "4;di\n5;ed\n")
    job.link(third, warn := job.add("tWarn", columns), name="seen")
    count = get(f"{third}_NB_LINE", "Integer")
    job.link(warn, job.add("tMsgBox", columns, MESSAGE=f'seen.name + " of " + {count}'))
    pairs = [("a", "1"), ("b", f'{get("a", "Integer")} + {count}'), ("a", "7")]
    values = [{"KEY": f'"{key}"', "VALUE": java} for key, java in pairs]
    setter = job.add("tSetGlobalVar", VARIABLES=values)
    job.link(third, setter, "RUN_IF", CONDITION="seen.id == 5")
    unset = 'globalMap.get("tMap_9_NB_LINE") + globalMap.get("tWarn_1_OTHER")'
    last = says(job, f'"" + globalMap.get("a") + globalMap.get("b") + {unset}')
    fourth = lines(talend, job, columns, "6;fay\n7;gus\n")
    job.link(fourth, says(job, '"row"'), "ITERATE")
    in_turn(job, first, second, third, last, fourth)
    assert talend.output().splitlines() == [
        *(
            "ann1",
            "bob2",
            "own 3",
            "di of null",
            "ed of null",
            "73nullnull",
            "row",
            "row",
        )
    ]
    assert "row.name" in talend.source() and "who: int?" in talend.source()


def test_a_counter_that_our_component_lacks(talend):
    job, columns = talend.job(), "id int"
    source = lines(talend, job, columns, "1\n2\n")
    job.link(
        source, job.add("tJavaRow", columns, CODE="output_row.id = input_row.id + 1;")
    )
    job.link("tJavaRow_1", job.add("tLogRow", columns))
    in_turn(job, source, says(job, f'"" + {get("tJavaRow_1_NB_LINE", "Integer")}'))
    assert talend.output() == "2\n3\n2\n"


def test_links_that_we_have_no_port_for(talend):
    job = talend.job()
    job.add("tPrejob")
    once = job.add("tJava", CODE='System.out.println("first");')
    job.link(once, failing := job.add("tDie", CODE=9), "ITERATE")
    job.link(
        once, handler := job.add("tSleep", "n int, s String", PAUSE=0), "SUBJOB_ERROR"
    )
    job.link(handler, job.add("tLogRow", "n int, s String"))
    job.link(bare := job.add("tSleep", PAUSE=0), says(job, '"no columns"'))
    empty = job.add(
        "tFileOutputDelimited", "n int", FILENAME='"empty.csv"', INCLUDEHEADER=True
    )
    job.link(bare, empty, "SUBJOB_OK")
    off = job.add("tFileInputDelimited", "n int", ACTIVATE=False)
    job.chain(off, job.add("tLogRow", "n int"), job.add("tDie"))
    assert talend.output() == "first\n0|\nno columns\n"
    assert talend.project.read("empty.csv") == "n\n"
    source = talend.source()
    assert "for want of a link: tLogRow_2" in source and "tPrejob" not in source
    assert failing == "tDie_1" and source.count("tDie(") == 1


def test_a_union_gathers_the_passes_of_a_loop(talend):
    job, columns = talend.job(), "n int"
    _, part = each_file(talend, job, "parts", "1\n2\n", "1\n2\n")
    job.link(part, union := job.add("tUnite", columns), order=1)
    job.link(lines(talend, job, columns, "9\n"), union, order=2)
    job.link(union, job.add("tFileOutputDelimited", columns, FILENAME='"all.csv"'))
    talend.output()
    assert talend.project.read("all.csv").split() == ["1", "2", "1", "2", "9"]


def test_children(talend):
    leaf = talend.job("Leaf")
    for name, place in (("Default", "here"), ("Prod", "there")):
        leaf.context(name, place=place, size="0", far="unset", day=("Integer", "1"))
    shown = says(leaf, "context.place + context.size + context.far + context.day")
    rows = lines(talend, leaf, "a String, b int", "12;34\n")
    in_turn(leaf, shown, rows)
    leaf.link(rows, leaf.add("tBufferOutput", "a String, b int"))
    middle = talend.job("Middle")
    middle.context(size=("Integer", "2"))
    pinned = {"PROCESS:PROCESS_TYPE_CONTEXT": "Prod", "TRANSMIT_WHOLE_CONTEXT": True}
    returned = "x Integer, y String, z String"
    inner = call(
        middle, "Leaf", returned, **pinned, CONTEXTPARAMS=params(day='"5"', gone="1")
    )
    middle.link(inner, middle.add("tLogRow", returned))
    talend.job("Fails").add("tDie", CODE=7)
    job = talend.job()
    job.context(far="far", which="Middle")
    first = call(job, "Middle", TRANSMIT_WHOLE_CONTEXT=True)
    status = call(job, "Fails", "code Integer", DIE_ON_CHILD_ERROR=False)
    job.link(status, job.add("tLogRow", "code Integer"))
    chosen = call(
        job, "Fails;_Middle", USE_DYNAMIC_JOB=True, CONTEXT_JOB="context.which"
    )
    in_turn(job, first, status, chosen)
    assert talend.output().splitlines() == [
        *("there2far5", "12|34|", "7", "there2unset5", "12|34|")
    ]
    assert 'context="Prod"' in talend.source("Middle")
    assert "what the child lacks: gone" in talend.source("Middle")


def test_versions_and_a_job_that_calls_itself(talend):
    for version in ("0.1", "0.2"):
        says(talend.job("Child", version=version), f'"{version}"')
    job = talend.job()
    old = call(job, "Child", **{"PROCESS:PROCESS_TYPE_VERSION": "0.1"})
    in_turn(job, old, call(job, "Child"))
    call(talend.job("Again"), "Again")
    assert talend.output() == "0.1\n0.2\n"
    assert talend.imported()["Again"].causes == {"a job that calls itself"}


def test_parallel_work(talend):
    job = talend.job()
    job.settings(MULTI_THREAD_EXECATION=True)
    fork = job.add("tParallelize", WAIT_FOR="All", DIE_ON_ERROR=False)
    job.link(
        fork, job.add("tFileDelete", FILENAME='"absent"', FAILON=True), "PARALLELIZE"
    )
    job.link(fork, says(job, '"joined"'), "SYNCHRONIZE")
    says(job, '"other"')
    assert sorted(talend.output().split()) == ["joined", "other"]
    assert "job Test(parallel=True)" in talend.source()


def test_catchers_and_the_end_of_a_job(talend):
    job, columns = (
        talend.job(),
        "project String, type String, priority Integer, code Integer",
    )
    job.link(
        job.add("tLogCatcher", columns, CATCH_TWARN=False), job.add("tLogRow", columns)
    )
    asserted = "status String, description String"
    job.link(
        job.add("tAssertCatcher", asserted, CATCH_JAVA_EXCEPTION=False),
        job.add("tLogRow", asserted),
    )
    job.link(job.add("tPostjob"), says(job, get("tDie_1_DIE_MESSAGES")), "COMPONENT_OK")
    check = job.add("tAssert", EXPRESSION="1 > 2", DESCRIPTION='"order"')
    lost = job.add("tFileCopy", FILENAME='"absent"', DESTINATION='"out"', FAILON=True)
    in_turn(job, job.add("tWarn"), check, lost)
    job.link(
        lost, job.add("tDie", MESSAGE='"bye"', CODE=3, PRIORITY=6), "COMPONENT_ERROR"
    )
    done = talend.run()
    assert done.returncode == 3
    assert done.stdout.splitlines() == [
        *("Failed|order", "SHOP|Java Exception|6|1", "SHOP|tDie|6|3", "bye")
    ]


def test_dying_with_zero_stops_the_job_and_succeeds(talend):
    job = talend.job()
    in_turn(job, job.add("tDie", CODE=0), says(job, '"never"'))
    assert talend.output() == ""
    call(talend.job("Parent"), "Test")
    assert talend.run("Parent").returncode == 1


def test_a_question(talend):
    job = talend.job()
    question = job.add("tMsgBox", MESSAGE='"Sure?"', BUTTONS=4)
    test = f'{get("tMsgBox_1_RESULT")}.equals("1")'
    job.link(question, says(job, '"declined"'), "RUN_IF", CONDITION=test)
    assert talend.output(input="no\n") == "Sure? [Yes/No]\ndeclined\n"
    for answer, fault in (
        ("", "standard input has ended"),
        ("eh\n", "none of Yes, No"),
    ):
        assert fault in talend.project.run("Test", input=answer).stderr


def test_the_implicit_load_and_stats_and_logs(talend):
    job = talend.job()
    job.context(file="my.cfg", town="unset")
    job.settings(
        IMPLICIT_TCONTEXTLOAD=True, IMPLICIT_TCONTEXTLOAD_FILE="context.file", FIELDSEPARATOR='"=>"',
        ON_STATCATCHER_FLAG=True, ON_LOGCATCHER_FLAG=True, ON_METERCATCHER_FLAG=True,
        ON_FILES_FLAG=True, FILE_PATH='"logs"', FILENAME_STATS='"stats"',
        FILENAME_LOGS='"log"', FILENAME_METTER='"meter"',
    )  # fmt: skip
    talend.project.write("my.cfg", b"no separator\nother=>1\ntown=>Orl\xe9ans=>\n")
    rows = lines(talend, job, "n int", "1\n2\n")
    job.link(
        rows,
        job.add("tWarn", "n int", MESSAGE="context.town", TSTATCATCHER_STATS=True),
        name="watched",
        MONITOR_CONNECTION=True,
    )
    job.link(job.add("tPrejob"), says(job, "context.town"), "COMPONENT_OK")
    assert talend.output("Test", "--context_param", "town=Lyon") == "Orléans=>\n"

    def logged(name):
        text = (talend.project.folder / "logs" / name).read_text("iso-8859-15")
        return [it.split(";") for it in text.splitlines()]

    assert [it[10:13] for it in logged("stats")] == [
        ["", "begin", ""], ["tWarn_1", "begin", ""], ["tWarn_1", "end", "success"], ["", "end", "success"],
    ]  # fmt: skip
    assert [it[7:] for it in logged("log")] == [
        ["4", "tWarn", "tWarn_1", "Orléans=>", "42"]
    ] * 2
    assert logged("meter")[0][11:13] == ["watched", "2"]
    assert (
        talend.project.run("Test", "--context_param", "file=none").stdout == "unset\n"
    )


def test_loading_and_dumping_the_context(talend):
    job, columns = talend.job(), "key String, value String"
    job.context(a="1", b="2")
    rows = lines(talend, job, columns, "a;9\nc;3\n")
    job.link(rows, job.add("tContextLoad", columns))
    job.link(dump := job.add("tContextDump", columns), job.add("tLogRow", columns))
    keys = f'{get("tContextLoad_1_KEY_NOT_INCONTEXT")} + {get("tContextLoad_1_KEY_NOT_LOADED")}'
    again = lines(talend, job, columns, "a;9\n")
    job.link(
        again,
        job.add(
            "tContextLoad", columns, NOT_LOAD_OLD_VARIABLE="Error", DIEONERROR=True
        ),
    )
    in_turn(job, rows, dump, says(job, keys), again)
    done = talend.run()
    assert done.stdout == "a|9\nb|2\ncb\n" and done.returncode == 1
    assert "no row gave a value to b" in done.stderr and "warn" not in done.stderr


def test_files(talend):
    for name in ("in/B.CSV", "in/a.csv", "in/skip.csv", "in/c.txt", "moved/a.csv"):
        talend.project.write(name, name)
    job = talend.job()
    files = job.add(
        "tFileList", DIRECTORY='"in"', FILES=[{"FILEMASK": '"*.csv"'}], CASE_SENSITIVE="NO",
        IFEXCLUDE=True, EXCLUDEFILEMASK='"x*, skip*"', ORDER_BY_FILENAME=True, ORDER_ACTION_DESC=True,
    )  # fmt: skip
    move = job.add(
        "tFileCopy",
        FILENAME=get(f"{files}_CURRENT_FILEPATH"),
        DESTINATION='"moved"',
        REMOVE_FILE=True,
    )
    job.link(files, move, "ITERATE")
    job.link(move, says(job, get(f"{move}_DESTINATION_FILEPATH")), "COMPONENT_OK")
    sized = "basename String, size Long"
    facts = job.add("tFileProperties", sized, FILENAME='"back/all/a.csv"')
    job.link(facts, job.add("tLogRow", sized))
    exists = job.add("tFileExist", FILE_NAME=get("tCreateTemporaryFile_1_FILEPATH"))
    job.link(
        exists,
        says(job, '"there"'),
        "RUN_IF",
        CONDITION=get(f"{exists}_EXISTS", "Boolean"),
    )
    in_turn(
        job,
        files,
        job.add("tFileCopy", FILENAME='"absent"', DESTINATION='"moved"', FAILON=False),
        says(job, get("tFileCopy_2_ERROR_MESSAGE")),
        job.add(
            "tFileCopy",
            ENABLE_COPY_DIRECTORY=True,
            SOURCE_DERECTORY='"moved/"',
            DESTINATION='"copy"',
        ),
        job.add("tFileArchive", SOURCE='"moved"', TARGET='"all.zip"'),
        job.add("tFileUnarchive", ZIPFILE='"absent.zip"', DIRECTORY='"back"'),
        job.add(
            "tFileUnarchive", ZIPFILE='"all.zip"', DIRECTORY='"back"', ROOTNAME=True
        ),
        job.add("tFileDelete", FOLDER=True, DIRECTORY='"in"', FAILON=True),
        job.add("tFileDelete", FILENAME='"moved"', FAILON=False),
        job.add("tFileTouch", FILENAME='"done"'),
        job.add(
            "tCreateTemporaryFile",
            REMOVE=True,
            DIRECTORY='"tmp"',
            TEMPLATE='"t_XXXX"',
            SUFFIX='"csv"',
        ),
        exists,
        facts,
    )
    assert talend.output().splitlines() == [
        *(
            "moved/a.csv",
            "moved/B.CSV",
            "absent: No such file or directory",
            "there",
            "a.csv|8",
        )
    ]
    folder = talend.project.folder
    assert talend.project.read("copy/moved/a.csv") == "in/a.csv"
    assert zipfile.ZipFile(folder / "all.zip").namelist() == ["B.CSV", "a.csv"]
    assert (folder / "done").exists() and not (folder / "in").exists()
    assert not list((folder / "tmp").iterdir())


def test_waiting_timing_and_commands(talend):
    talend.project.write("in/a.csv", "")
    job = talend.job()
    wait = job.add(
        "tWaitForFile",
        "FILENAME String",
        DIRECTORY='"in"',
        FILEMASK='"*"',
        INCLUDE_PRESENT=True,
        WAIT=1,
    )
    job.link(wait, job.add("tLogRow", "FILENAME String"))
    echo = job.add(
        "tSystem",
        "outputline String",
        COMMAND="\"echo 'a  b' > \" + jobName",
        OUTPUT="NORMAL_OUTPUT",
    )
    job.link(echo, job.add("tLogRow", "outputline String"))
    start = job.add("tChronometerStart")
    stop = job.add("tChronometerStop", SINCE_STARTER=True, STARTER=start, DISPLAY=False)
    report = says(
        job,
        f'{get("tSystem_2_EXIT_VALUE", "Integer")} + " " + ({get(f"{stop}_DURATION", "Long")} >= 0)',
    )
    in_turn(job, start, wait, echo, job.add("tSystem", COMMAND='"false"'), stop, report)
    assert talend.output() == "a.csv\n'a b' > Test\n1 true\n"


def test_differences_are_told_only_where_they_matter(talend):
    plain, risky = talend.job("Plain"), talend.job("Risky")
    plain.link(plain.add("tWarn"), plain.add("tDie"), "SUBJOB_ERROR")
    loop = risky.add("tLoop", FROM=1, TO=2, STEP=1)
    risky.link(loop, warn := risky.add("tWarn"), "ITERATE")
    risky.link(warn, risky.add("tWarn"), "COMPONENT_ERROR")
    risky.add("tDie")
    for marker in ("tPrejob", "tPostjob"):
        risky.link(risky.add(marker), risky.add("tWarn"), "COMPONENT_OK")
    jobs = talend.imported()
    assert not jobs["Plain"].differences and len(jobs["Risky"].differences) == 4


def each_file(talend, job, folder, *texts):
    for at, text in enumerate(texts):
        talend.project.write(f"{folder}/{at}", text)
    files = job.add("tFileList", DIRECTORY=f'"{folder}"')
    part = job.add("tFileInputDelimited", "n int", FILENAME=f"currentFilePath_{files}")
    job.link(files, part, "ITERATE")
    return files, part


def test_several_loops_in_one_flow(talend):
    job = talend.job()
    known = each_file(talend, job, "known", "1\n", "2\n4\n")[1]
    second = each_file(talend, job, "second", "3\n", "4\n")[1]
    start, first = each_file(talend, job, "first", "1\n", "2\n")
    job.link(first, union := job.add("tUnite", "n int"), order=1)
    job.link(second, union, order=2)
    keys = [{"INPUT_COLUMN": "n", "LOOKUP_COLUMN": "known.n"}]
    job.link(
        union, join := job.add("tJoin", "n int", JOIN_KEY=keys, USE_INNER_JOIN=True)
    )
    job.link(known, join, name="known", lookup=True)
    job.link(join, job.add("tLogRow", "n int"))
    job.link(start, says(job, '"after"'), "SUBJOB_OK")
    twice = job.add("tLoop", FROM=1, TO=2, STEP=1)
    job.link(twice, before := says(job, '"before"'), "ITERATE")
    job.link(before, start, "COMPONENT_OK")
    assert talend.output().split() == ["before", "2", "4", "after"] * 2


def test_a_project_gives_its_name_but_not_its_settings(talend):
    root = Element("XMI")
    project = SubElement(root, "Project", technicalLabel="STORE")
    shared = SubElement(SubElement(project, "statAndLogsSettings"), "parameters")
    add_settings(shared, {"ON_CONSOLE_FLAG": True})
    talend.project.write("talend/SHOP/talend.project", tostring(root))
    talend.item("sqlPatterns/Generic/Commit_0.1", "COMMIT;", "Commit")
    job = talend.job()
    job.settings(
        STATANDLOG_USE_PROJECT_SETTINGS=True,
        ON_LOGCATCHER_FLAG=True,
        ON_FILES_FLAG=True,
    )
    in_turn(job, job.add("tWarn"), says(job, get("talendLogs_FILE_FILE_NAME")))
    assert talend.output() == "./logs_file.txt\n"
    assert ";STORE;Test;" in talend.project.read("logs_file.txt")
    assert list(talend.imported()) == ["Test"]


def test_a_triggered_union_whose_later_input_is_a_loop(talend):
    job = talend.job()
    part = each_file(talend, job, "parts", "2\n", "3\n")[1]
    first = lines(talend, job, "n int", "1\n")
    job.link(first, union := job.add("tUnite", "n int"), order=1)
    job.link(part, union, order=2)
    job.link(union, job.add("tLogRow", "n int"))
    in_turn(job, says(job, '"before"'), first, says(job, '"after"'))
    assert talend.output().split() == ["before", "1", "2", "3", "after"]


def test_the_implicit_load_and_the_logs_in_a_database(talend):
    with closing(sqlite3.connect(talend.project.folder / "a.db")) as db:
        db.executescript("""
            create table settings (key, value, stage);
            insert into settings values ('town', 'Nice', 1), ('town', 'Pau', 2);
        """)
        job = talend.job()
        job.context(town="unset")
        job.settings(
            IMPLICIT_TCONTEXTLOAD=True, FROM_DATABASE_FLAG_IMPLICIT_CONTEXT=True,
            DB_TYPE_IMPLICIT_CONTEXT="tSQLiteInput", DBFILE_IMPLICIT_CONTEXT='"a.db"',
            DBTABLE_IMPLICIT_CONTEXT='"settings"', QUERY_CONDITION_IMPLICIT_CONTEXT='"stage = 1"',
            ON_LOGCATCHER_FLAG=True, ON_DATABASE_FLAG=True, ON_CONSOLE_FLAG=True,
            DB_TYPE="tSQLiteOutput", DBFILE='"a.db"', TABLE_LOGS='"logs"',
        )  # fmt: skip
        job.add("tWarn", MESSAGE="context.town")
        assert talend.output().endswith("|4|tWarn|tWarn_1|Nice|42\n")
        assert db.execute("select job, message from logs").fetchall() == [
            ("Test", "Nice")
        ]


def test_a_bound_from_an_array_of_earlier_code(talend):
    job = talend.job()
    code = job.add("tJava", CODE='String[] words = "a,b".split(",");')
    loop = job.add("tLoop", FROM=0, TO="words.length - 1", STEP=1)
    job.link(code, loop, "ITERATE")
    job.link(loop, says(job, '"pass"'), "ITERATE")
    assert talend.output() == "pass\npass\n"
