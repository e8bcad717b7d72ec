"""A password that was typed anywhere in a job is in nothing that `tjc import` writes."""

from xml.etree.ElementTree import SubElement

WORD = "Zq7-lantern"
NOTES = ["Password: {}", "pwd = {}", "mot de passe : {}", 'user bob, password "{}"']
COMMANDS = [
    "mysql -u root -p{} shop",
    "mysqldump --password={} shop",
    "curl -u bob:{} shop",
    "sqlplus bob/{}@shop",
    "sqlcmd -U sa -P {}",
]
BODIES = [r"{{\"password\":\"{}\"}}", "user=bob&password={}", "<password>{}</password>"]


def written(talend):
    files = (talend.project.folder / "jobs").rglob("*.*")
    return "\n".join(it.read_text() for it in files)


def test_notes_and_comments_keep_all_but_the_password(talend):
    job = talend.job()
    code = f"/* pwd: {WORD}*/ // password: {WORD}\nint n = 1; System.out.println(n);"
    job.add("tJava", CODE=code, COMMENT=f"Ask Ann. Password: {WORD} (since May)")
    for note in NOTES:
        SubElement(job.root, "note", text=note.format(WORD))
    assert talend.output() == "1\n"
    assert "Ask Ann. Password: **** (since May)" in written(talend)
    assert WORD not in written(talend)


def test_a_command_with_a_password_is_a_todo(talend):
    job = talend.job()
    for command in (it.format(WORD) for it in COMMANDS):
        job.add("tSystem", COMMAND=f'"{command}"')
        words = [{"VALUE": f'"{it}"'} for it in command.split()]
        job.add("tSystem", USE_ARRAY_COMMAND=True, ARRAY_COMMAND=words)
    job.add("tSystem", COMMAND='"mkdir -p reports"')
    causes = [it.cause for it in talend.imported()["Test"].todos]
    assert causes == ["a password among a command's arguments"] * 2 * len(COMMANDS)
    assert WORD not in written(talend)


def test_bodies_and_variables_read_theirs_from_the_environment(talend):
    job = talend.job()
    job.context(ftppass=WORD, motDePasse=WORD, aws_access_key=WORD, bypass="no")
    for body in (f'"{it.format(WORD)}"' for it in BODIES):
        job.add("tREST", URL='"http://localhost"', METHOD="POST", BODY=body)
    outcome = talend.imported()["Test"]
    assert (outcome.status, len(outcome.secrets)) == ("converted", 6)
    assert "user=bob&password={" in written(talend)
    assert WORD not in written(talend)


def test_a_todo_shows_no_credential_of_its_component(talend):
    talend.job().add(
        "tUnheardOf",
        HEADERS=[{"NAME": '"Authorization"', "VALUE": f'"Basic {WORD}"'}],
        OPTIONS=[{"KEY": '"store.secret.key"', "VALUE": f'"{WORD}"'}],
        QUERY=f"\"create user ann identified by '{WORD}'\"",
        ACCOUNT_KEY=f'"{WORD}"',
    )
    assert "create user ann" in talend.source()
    assert WORD not in written(talend)


def test_a_placeholder_for_a_password_stays(talend):
    sql = "update users set password=? where id=?"
    talend.job().add("tJava", CODE=f'String sql = "{sql}"; System.out.println(sql);')
    assert talend.output() == f"{sql}\n"


def test_a_password_in_a_text_must_be_set(talend, monkeypatch):
    job = talend.job()
    job.context(db_password=WORD)
    job.add("tMsgBox", MESSAGE='"key " + context.db_password')
    assert talend.imported()["Test"].status == "converted"
    assert "context.db_password has no value" in talend.run().stderr
    monkeypatch.setenv("DB_PASSWORD", WORD)
    assert talend.output() == "key ****\n"
