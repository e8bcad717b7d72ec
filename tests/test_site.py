"""`tjc docs`. The browser is offline, and reads the site from its files."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tjc.cli.main import main

pytestmark = pytest.mark.layout
WAREHOUSE = Path(__file__).parent / "review/warehouse.tdsl"
ATTACK = "</code></text></script><img id='x' src='x' onerror='alert(1)'>&amp;"
NAME = "<img src><script>alert(1)</script>\"'&lt;"
HOSTILE = f"""# {ATTACK}
job Año {{
    context {{ `{NAME}`: str = "{ATTACK}", env `{NAME}` {{ `{NAME}` = "\\u0001" }} }}
    tFixedFlowInput(rows=[{{`{NAME}` = 1}}]) -> tFileOutputDelimited(file="{ATTACK}")
}}
job Hostile {{
    tPrejob().run_if(jobName < "{ATTACK}") -> tRunJob(job=Año, params={{`{NAME}` = "{ATTACK}"}})
}}
"""


def build(source, folder):
    return main(["docs", str(source), "-o", str(folder)])


def contents(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("TJC_NO_SKIPS") else pytest.skip
        stop("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True, viewport={"width": 1440, "height": 900})
    faults, requests = [], []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda it: faults.append(it))
    page.on("request", lambda it: requests.append(it))
    yield page
    assert faults == []
    assert all(it.is_navigation_request() and it.url[:5] == "file:" for it in requests)


def test_reading_a_project(page, tmp_path):
    assert build(WAREHOUSE, tmp_path) == 0
    page.goto((tmp_path / "index.html").as_uri())
    assert "Rates, Publish" in page.locator("#jobs").inner_text()
    page.locator("svg a", has_text="Nightly").click()
    expect(page.locator("svg .node")).to_have_count(40)
    assert page.evaluate("""[...document.querySelectorAll(".node")].every((node) => {
        const frame = node.querySelector("rect").getBoundingClientRect();
        return [...node.querySelectorAll("text")].every((text) => {
            const own = text.getBoundingClientRect();
            return own.right <= frame.right && own.height >= 10;
        });
    })""")
    row = page.locator("#context tr", has_text="minimum").locator("td")
    assert row.all_inner_texts() == ["minimum", "decimal(10, 2)", "100", "100", "250"]
    assert "Hidden by Python code: tidy" in page.locator("#lineage").inner_text()

    def shown(pane, text):
        return page.locator(f"#{pane} .shown", has_text=text).first

    page.locator("svg a", has_text="tAggregateRow").click()
    expect(shown("source", "totals = tAggregateRow")).to_be_in_viewport()
    expect(shown("python", "# totals = tAggregateRow")).to_be_in_viewport()
    page.locator("#source [data-key]", has_text="enrich = tMap").click()
    expect(shown("python", "c = c_lookup.get(")).to_be_in_viewport()
    for source, python in [
        ("let total", "total = qty * price * r_rate"),
        (".run_if(not ready.EXISTS)", "self.not_readyProcess()"),
        ("minimum = 250", "self.minimum = Decimal"),
    ]:
        page.locator("#source [data-key]", has_text=source).click()
        expect(shown("python", python)).to_be_in_viewport()
    for python, source in [
        ("out.name = row.name.title()", "tidy = tPythonRow"),
        ("orphans.add(", "orphans = t"),
        ("c = c_lookup.get(", "as c on c.id"),
    ]:
        page.locator("#python [data-key]", has_text=python).click()
        expect(shown("source", source)).to_be_in_viewport()
    page.locator("#lineage a", has_text="feed.rate").click()
    expect(shown("source", "rates.csv")).to_be_in_viewport()
    assert page.locator("h1").inner_text() == "Rates"


def test_hostile_names_stay_text(page, project):
    source = project.write("<img src=x>.tdsl", HOSTILE)
    assert build(source, project.folder) == 0
    page.goto((project.folder / "index.html").as_uri())
    for link, texts in [
        ("Hostile", {"#children": NAME, "svg": ATTACK, "#source": ATTACK}),
        (
            "Año",
            {
                "#context": ATTACK,
                "#context tr": NAME,
                "#lineage": NAME,
                "#python": ATTACK,
            },
        ),
        ("<img src=x>", {"#jobs": source.name, "svg": source.name}),
    ]:
        page.get_by_role("link", name=link, exact=True).first.click()
        for part, text in texts.items():
            expect(page.locator(part).first).to_contain_text(text)
        assert page.locator("img").count() == 0 and page.locator("script").count() == 1


def test_no_secret_is_shown(project, monkeypatch):
    monkeypatch.setenv("KEY", "from-the-environment")
    project.write(
        "lib.tdsl",
        'job B { tDBConnection(type="mysql", database="d", password="hunter two") }',
    )
    source = 'import "lib.tdsl"\njob A {\ncontext { key: secret? = getenv("KEY") }\ntRunJob(job=B) }'
    assert build(project.write("a.tdsl", source), project.folder / "site") == 0
    text = b"".join(contents(project.folder / "site").values())
    assert b"****" in text and b"KEY" in text
    assert b"hunter" not in text and b"from-the-environment" not in text


def test_only_its_own_files_are_replaced(project, capsys):
    site = project.folder / "site"
    source = project.write("a.tdsl", "job A { tWarn() }\njob B {}")
    assert build(source, site) == 0
    first = contents(site)
    assert build(source, site) == 0 and contents(site) == first

    shutil.copy(site / "jobs/B.html", site / "jobs/Copy.html")
    project.write("a.tdsl", "job A { tDie() }")
    assert build(source, site) == 0
    assert {it.name for it in contents(site)} == {"index.html", "A.html", "Copy.html"}

    project.write("a.tdsl", "job A { tWarn() }")
    for text in ("mine", project.read("site/index.html").replace("Source", "File")):
        project.write("site/index.html", text)
        before = contents(site)
        assert build(source, site) == 2 and contents(site) == before
        assert "index.html is not as `tjc docs` wrote it" in capsys.readouterr().err
    assert build(source, source) == 2
