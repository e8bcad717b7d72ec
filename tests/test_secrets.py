"""A secret shows in nothing that a job logs or prints."""

import pytest

SECRETS = ["zq9plain", "zq9'one", "zq9'b\"oth\\zq9", "zq9\nzq9", " zq9é\tzq9 "]
DECLARED = 'context { password: secret? = getenv("PASSWORD"), note: str = "" }\n'


def assert_hidden(done):
    assert "****" in done.stdout + done.stderr
    assert "zq9" not in done.stdout + done.stderr


def test_no_component_shows_a_secret(project):
    project.compile(f"""
        job Child {{
            context {{ password: secret? }}
            tDie(message=f"child {{context.password}}")
        }}
        job Test {{
            {DECLARED}
            tMsgBox(message=f"is {{context.password}}.")
            tWarn(message=context.password)
            tSetContext(values={{note = f"url?{{reveal(context.password)}}"}})
            tContextDump(print=True) -> tFileOutputDelimited(file="/dev/stdout")
            tFixedFlowInput(rows=[{{a = reveal(context.password)}}])
                -> tLogRow() -> tLogRow(mode="table") -> tLogRow(mode="vertical")
            call = tRunJob(job=Child, transmit_context=True, print_params=True)
            call.on_subjob_error -> tPython(code="print(call.CHILD_EXCEPTION_STACKTRACE)")
        }}
    """)
    for secret in SECRETS:
        done = project.run("Test", "--log4jLevel=debug", env={"PASSWORD": secret})
        assert done.returncode == 4
        assert_hidden(done)
    assert_hidden(project.run("Test", "--context_param", "password=zq9flag"))


@pytest.mark.parametrize(
    "code",
    [
        "int(context.password)",
        "globalMap[context.password]",
        "open(context.password + '/x')",
        "raise ValueError([context.password.encode()])",
        "import json; raise ValueError(json.dumps(context.password))",
    ],
)
def test_errors_hide_quoted_secrets(project, code):
    project.compile(f'job Test {{ {DECLARED} tPython(code="{code}") }}')
    for secret in SECRETS:
        done = project.run("Test", "--log4jLevel=debug", env={"PASSWORD": secret})
        assert_hidden(done)


def test_a_secret_is_hidden_as_soon_as_code_sets_it(project):
    body = '''tPython(code="""
        context.password = "zq" + str(9) + "late"
        raise ValueError(context.password)
    """)'''
    assert_hidden(project.job(DECLARED + body, "--log4jLevel=debug"))


def test_a_loaded_secret_is_hidden(project):
    project.write("values.csv", "key,value\npassword,zq9loaded\n")
    body = """
        load = tFileInputDelimited(file="values.csv", schema={key: str, value: str})
        load -> tLogRow(mode="table") -> tContextLoad(print=True) -> tLogRow()
        load.on_subjob_ok -> tDie(message=context.password)
    """
    assert_hidden(project.job(DECLARED + body, "--log4jLevel=debug"))


def test_a_secret_computed_late_is_hidden(project):
    body = """
        context { name: str, token: secret? = getenv(context.name) }
        tSetContext(values={name = "PASSWORD"})
        tMsgBox(message=context.token)
    """
    assert_hidden(project.job(body, env={"PASSWORD": "zq9late"}))


def test_a_mistyped_flag_does_not_echo_its_value(project):
    project.compile(f"job Test {{ {DECLARED} tMsgBox() }}")
    for flags in (
        ["--context_parm", "password=zq9"],
        ["--context_param", "pasword=zq9"],
        ["password=zq9"],
    ):
        done = project.run("Test", *flags)
        assert done.returncode == 2 and "zq9" not in done.stderr


def test_python_code_sees_a_plain_str(project):
    body = DECLARED + 'tPython(code="print(context.password.upper())")'
    assert project.output(body, env={"PASSWORD": "abc"}) == "ABC\n"
