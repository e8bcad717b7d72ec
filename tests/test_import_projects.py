"""What `tjc import` finds, how it lays a project out, and what it reports."""

import json
import shutil
import subprocess
import sys
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest

import tjc
from talend_files import TalendJob


def says(job, java):
    return job.add("tJava", CODE=f"System.out.println({java});")


def fixed(job, columns, **values):
    cells = [{"SCHEMA_COLUMN": name, "VALUE": java} for name, java in values.items()]
    return job.add(
        "tFixedFlowInput", columns, NB_ROWS="1", USE_SINGLEMODE=True, VALUES=cells
    )


def command(talend, *arguments):
    talend.save()
    return subprocess.run(
        [sys.executable, "-m", "tjc", "import", *arguments],
        cwd=talend.project.folder,
        capture_output=True,
        text=True,
        check=False,
    )


def written(talend):
    folder = talend.project.folder / "jobs"
    return {
        str(it.relative_to(folder)): it.read_text()
        for it in folder.rglob("*")
        if it.is_file()
    }


def test_the_report_ranks_causes_and_one_broken_file_stops_nothing(talend):
    says(talend.job("Good", folder="sales/daily"), '"hi"')
    talend.job("Odd").add("tSAPInput", "id int", SYSTEM='"PRD"', PASSWORD='"hunter2"')
    talend.job("Caller").add("tRunJob", **{"PROCESS:PROCESS_TYPE_PROCESS": "_Odd"})
    talend.item("sqlPatterns/Generic/Merge_0.1", "MERGE INTO", "Merge")
    talend.item("process/Broken_0.1", "<ProcessType><node", "Broken")
    done = command(talend, "talend", "-o", "jobs", "--json")
    jobs = {it["name"]: it for it in json.loads(done.stdout)["jobs"]}
    assert {name: (it["status"], it["output"]) for name, it in jobs.items()} == {
        "Good": ("converted", "sales/daily/Good.tdsl"),
        "Odd": ("needs_work", "Odd.tdsl"),
        "Caller": ("needs_work", "Caller.tdsl"),
        "Broken": ("failed", None),
    }
    assert jobs["Good"]["source"] == "SHOP/process/sales/daily/Good_0.1.item"
    assert jobs["Odd"]["todos"] == ["tSAPInput_1: the component tSAPInput"]
    summary = command(talend, "talend", "-o", "jobs").stdout
    assert (
        "1 of 4 jobs converted (25%)" in summary
        and "- 2: the component tSAPInput" in summary
    )
    files = written(talend)
    assert 'SYSTEM = "PRD"' in files["Odd.tdsl"] and "hunter2" not in "".join(
        files.values()
    )
    (error,) = tjc.check(talend.project.folder / "jobs/Odd.tdsl")
    assert error.message == "to do: the component tSAPInput"


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("talend/SHOP", "process/Parent_0.1.item"),
        ("talend/SHOP/process", "Parent_0.1.item"),
        ("export.zip", "SHOP/process/Parent_0.1.item"),
        ("talend/SHOP/process/Parent_0.1.item", "Parent_0.1.item"),
    ],
)
def test_a_project_a_zip_or_one_file(talend, path, source):
    says(talend.job("Child", folder="lib"), "jobName")
    talend.job("Parent").add(
        "tRunJob", **{"PROCESS:PROCESS_TYPE_PROCESS": "SHOP:_Child"}
    )
    talend.save()
    folder = talend.project.folder
    shutil.make_archive(folder / "export", "zip", folder / "talend")
    jobs = {
        it.name: it for it in tjc.import_project(folder / path, folder / "jobs").jobs
    }
    assert jobs["Parent"].source == source and jobs["Parent"].status == "converted"
    talend.project.compile(
        'import "jobs/Parent.tdsl"\njob Test { tRunJob(job=Parent) }'
    )
    assert talend.project.run("Test").stdout == "Child\n"


def test_old_versions_the_bin_namespaces_and_deactivated_components(talend):
    for version in ("0.1", "0.9", "0.10"):
        says(talend.job("Load", version=version), f'"{version}"')
    says(talend.job("Gone", is_deleted=True), '"gone"')
    job = talend.job()
    job.root.set("xmlns", "platform:/resource/org.talend.model/model/TalendFile.xsd")
    child = {"PROCESS:PROCESS_TYPE_PROCESS": "_Load"}
    first = job.add("tRunJob", **child)
    job.link(
        first,
        job.add("tRunJob", **child, **{"PROCESS:PROCESS_TYPE_VERSION": "0.1"}),
        "SUBJOB_OK",
    )
    job.link(first, job.add("tDie", ACTIVATE=False), "SUBJOB_OK")
    assert talend.output() == "0.10\n0.1\n"
    assert set(written(talend)) == {
        "Load.tdsl",
        "Load_0.1.tdsl",
        "Test.tdsl",
        "import-report.md",
    }
    assert "# Deactivated in Talend: tDie_1" in talend.source()


def test_context_groups_environments_and_secrets(talend):
    def variables(job, group, folder="in"):
        job.context(
            "Dev", group, folder=f'"{folder}"', size=("Integer", "5"), db_pwd="hunter2"
        )
        job.context(
            "Prod", group, folder="/srv", size=("Integer", ""), db_pwd="hunter3"
        )
        job.root.set("defaultContext", "Dev")
        return job

    group = Element("XMI")
    for context in variables(TalendJob(""), "").root:
        context.tag = "ContextType"
        group.append(context)
    talend.item("context/Shop_0.1", tostring(group), "Shop")
    says(
        variables(talend.job(), "_Shop"),
        'context.folder + " " + context.size + " " + context.db_pwd.length()',
    )
    stale = variables(talend.job("Stale"), "_Shop", folder="old")
    says(stale, "context.folder")
    other = talend.job("Other")
    other.context(
        key=("Password", "enc:abc"),
        MdpQueue="hunter4",
        url="jdbc:x://h?user=a&password=hunter5",
        passes="3",
    )
    assert talend.output(env={"DB_PWD": "abc"}) == "in 5 3\n"
    assert (
        talend.output("Test", "--context=Prod", env={"DB_PWD": "abc"})
        == "/srv null 3\n"
    )
    assert talend.output("Stale") == "old\n"
    files = written(talend)
    assert (
        "context Shop\n" in files["Test.tdsl"]
        and "context Shop" not in files["Stale.tdsl"]
    )
    assert "hunter" not in "".join(files.values()) and "enc:" not in files["Other.tdsl"]
    assert talend.imported()["Other"].secrets == ["KEY", "MDPQUEUE", "URL"]


def test_labels_notes_and_shared_schemas(talend):
    for name in ("Test", "json"):
        job = talend.job(name)
        stored = {
            "SCHEMA:SCHEMA_TYPE": "REPOSITORY",
            "SCHEMA:REPOSITORY_SCHEMA_TYPE": "_x - customers",
        }
        read = job.add(
            "tFileInputDelimited",
            "id int, city String",
            FILENAME='"in.csv"',
            LABEL="<b>Read them</b>",
            **stored,
        )
        job.chain(
            read,
            job.add("tLogRow", "id int, city String", COMMENT="For the night shift"),
        )
        SubElement(job.root, "note", text='Ask "Sales"\nfirst', posX="0", posY="0")
    talend.project.write("in.csv", "1;Oslo\n")
    assert (
        talend.output() == "1|Oslo\n"
        and talend.imported()["json_2"].status == "converted"
    )
    source = talend.source()
    for text in (
        'import "schemas/CustomersRow.tdsl"',
        '# Ask "Sales"\n    # first',
        "Read_them = tFileInput",
        "# For the night shift",
    ):
        assert text in source


def test_a_joblet_stays_one(talend):
    joblet = talend.job("Shout")
    joblet.root.tag = "JobletProcess"
    joblet.context(mark="!")
    code = "output_row.word = input_row.word.toUpperCase() + context.mark;"
    joblet.chain(
        *(
            joblet.add(kind, "word String", **more)
            for kind, more in (
                ("INPUT", {}),
                ("tJavaRow", {"CODE": code}),
                ("OUTPUT", {}),
            )
        )
    )
    farewell = talend.job("Farewell")
    farewell.root.tag = "JobletProcess"
    farewell.link(
        farewell.add("TRIGGER_INPUT"), bye := says(farewell, '"bye"'), "SUBJOB_OK"
    )
    farewell.link(bye, farewell.add("TRIGGER_OUTPUT"), "SUBJOB_OK")
    job = talend.job()
    start, use = fixed(job, "word String", word='"hi"'), job.add(
        "Shout", {"OUTPUT_1": "word String"}
    )
    job.link(start, use)
    job.link(use, job.add("tLogRow", "word String"), "OUTPUT_1")
    job.link(start, last := job.add("Farewell"), "SUBJOB_OK")
    job.link(last, says(job, '"end"'), "TRIGGER_OUTPUT_1")
    assert talend.output() == "HI!\nbye\nend\n"
    assert "joblet Shout {" in written(talend)["joblets/Shout.tdsl"]


def test_edits_are_not_overwritten_unasked(talend):
    says(talend.job(), '"hi"')
    assert command(talend, "talend", "-o", "jobs").returncode == 0
    talend.project.write("jobs/Test.tdsl", "# mine\n")
    done = command(talend, "talend", "-o", "jobs")
    assert done.returncode == 2 and "--overwrite" in done.stderr
    assert talend.project.read("jobs/Test.tdsl") == "# mine\n"


@pytest.mark.parametrize(
    ("path", "message"),
    [("nowhere", "cannot read nowhere"), (".", "there is no Talend job")],
)
def test_a_path_with_no_jobs(talend, path, message):
    done = command(talend, path, "-o", "jobs")
    assert done.returncode == 2 and message in done.stderr


def test_a_missing_or_unknown_setting_blocks_only_its_component(talend):
    job = talend.job()
    job.add("tSystem", COMMAND='"date"', OUTPUT="TO_A_PRINTER")
    job.add("tForeach", VALUES=[{"OTHER": "1"}])
    says(job, '"kept"')
    assert [it.cause for it in talend.imported()["Test"].todos] == [
        f"a {kind} with a missing or unknown setting"
        for kind in ("tSystem", "tForeach")
    ]
    assert '"kept"' in talend.source()


def test_a_copied_job_gets_its_own_name_and_keeps_its_job_name(talend):
    for folder in ("new", "old"):
        says(talend.job("Load", folder=folder), "jobName")
    assert list(talend.imported()) == ["Load", "Load_2"]
    assert tjc.check(talend.project.folder / "jobs") == []
    assert talend.output("Load_2") == "Load\n"


@pytest.mark.parametrize("is_strict", [True, False])
def test_impossible_dates_are_noted_only_where_talend_took_them(talend, is_strict):
    job, columns = talend.job(), "day Date pattern=dd/MM/yyyy"
    rows = job.add(
        "tFileInputDelimited", columns, FILENAME='"in.csv"', CHECK_DATE=is_strict
    )
    job.chain(rows, job.add("tLogRow", columns))
    notes = talend.imported()["Test"].differences
    assert any("30 February" in it for it in notes) != is_strict


def test_a_check_by_a_date_pattern_that_cannot_be_read_is_a_todo(talend):
    job = talend.job()
    rule = {
        "SCHEMA_COLUMN": "day",
        "SELECTED_TYPE": "Date",
        "DATEPATTERN": '"YYYY-ww"',
    }
    check = job.add(
        "tSchemaComplianceCheck", "day String", CHECK_ALL=False, CHECKCOLS=[rule]
    )
    job.chain(fixed(job, "day String", day='"2024-09"'), check)
    assert "by its week" in talend.imported()["Test"].todos[0].cause


def test_a_link_to_a_missing_component_is_a_todo(talend):
    job = talend.job()
    job.link(says(job, '"first"'), "tGone_1", "SUBJOB_OK")
    assert talend.imported()["Test"].status == "needs_work"
    assert "tJava_1 -> tGone_1" in talend.source()
