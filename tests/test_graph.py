"""`tjc graph`."""

import html
import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest

from tjc.cli.main import main
from tjc.tools import generated
from tjc.tools.review import layout
from tjc.tools.review.diagram import STYLES, job_diagram
from tjc.tools.review.project import load_project

ROOT = Path(__file__).parent.parent
WAREHOUSE = str(ROOT / "tests/review/warehouse.tdsl")
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = (
    r"""run_if(jobName < '"]|</text><b>&lt;\\N $$x$$ *a* `b` fa:fa-x %%{c} #9; 名')"""
)


@pytest.fixture
def graph(capsys):
    def drawn(*words):
        assert main(["graph", *map(str, words)]) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return drawn


def test_dot_has_subjobs_and_every_kind_of_link(graph):
    drawn = pygraphviz.AGraph(string=graph(WAREHOUSE, "--format", "dot"))
    names = {it: it.attr["label"].split("\\n") for it in drawn.nodes()}
    links = {(names[it[0]][0], names[it[1]][0]): it.attr for it in drawn.edges()}
    assert len(names) == 40 and ["rates", "tRunJob: Rates"] in names.values()
    boxes = [{names[it][0] for it in box.nodes()} for box in drawn.subgraphs()]
    assert {"files", "orders", "unique", "stage", "bad", "repeated"} in boxes
    labels = {
        ("enrich", "tidy"): "large",
        ("orders", "bad"): "reject",
        ("customers", "enrich"): "lookup",
        ("regions", "publish"): "iterate(parallel=2)",
        ("ready", "files"): "2. run_if(ready.EXISTS)",
        ("staged", "undo"): "on_subjob_error",
    }
    assert {it: links[it]["label"] for it in labels} == labels
    assert len({(links[it]["style"], links[it]["arrowhead"]) for it in labels}) == 6
    assert len({it.mermaid for it in STYLES}) == 6


def test_nothing_overlaps_and_links_join_their_components():
    project = load_project(WAREHOUSE)
    diagram = job_diagram(project, project.main_job())
    placed = layout.place(diagram)

    def holds(area, point, margin):
        low, high = area.corner - margin * (1 + 1j), area.end + margin * (1 + 1j)
        return low.real < point.real < high.real and low.imag < point.imag < high.imag

    labels = [it.label for it in placed.routes.values() if it.label]
    for areas in ([*placed.nodes.values(), *labels], placed.boxes.values()):
        for a, b in itertools.combinations(areas, 2):
            apart, reach = a.centre - b.centre, (a.size + b.size) / 2
            assert abs(apart.real) >= reach.real or abs(apart.imag) >= reach.imag
    for box, area in placed.boxes.items():
        assert all(holds(area, placed.nodes[it.id].centre, 0) for it in box.nodes)
    for edge in diagram.edges:
        curve = placed.routes[edge].curve
        source, target = placed.nodes[edge.source], placed.nodes[edge.target]
        assert holds(source, curve[0], 2) and holds(target, curve[-1], 2)
        pieces = (curve[at : at + 4] for at in range(0, len(curve) - 1, 3))
        for a, b, c, d in pieces:
            middle = (a + 3 * b + 3 * c + d) / 8
            assert not any(holds(it, middle, -2) for it in placed.nodes.values())
        if "trigger" not in edge.style.name:
            assert source.end.real < target.corner.real
    assert placed.size.real < 1600


def test_hostile_text_stays_text(graph, project):
    path = project.write("a.tdsl", f"job A {{ tPrejob().{HOSTILE} -> tWarn() }}")

    def texts(svg):
        found = ElementTree.fromstring(svg).iter(f"{SVG}text")
        return " ".join(it.text for it in found)

    assert HOSTILE in texts(graph(path))
    dot = pygraphviz.AGraph(string=graph(path, "--format", "dot"))
    assert HOSTILE in texts(dot.draw(format="svg", prog="dot"))
    (label,) = re.findall(r'==>\|"(.*)"\| n2', graph(path, "--format", "mermaid"))
    assert re.fullmatch(r"([\w ()|]|#\d+;)+", label)
    assert html.unescape(label.replace("#", "&#")) == HOSTILE


def test_the_ending_chooses_the_format(graph, tmp_path):
    for name, start in [
        ("a.SVG", "<svg"),
        ("a.mmd", "flowchart LR"),
        ("a.gv", "digraph"),
    ]:
        graph(WAREHOUSE, "--job", "Rates", "-o", tmp_path / "new" / name)
        assert (tmp_path / "new" / name).read_text().startswith(start)


def test_refusals(project, capsys, monkeypatch):
    two = project.write("two.tdsl", "job A { tWarn() }\njob B { tWarn() }")
    monkeypatch.setattr(layout, "MOST_ROWS_PASSED", 3)
    for words, status, message in [
        ([two], 2, "name the job, with --job: A, B"),
        ([WAREHOUSE, "--job", "Rate"], 2, "did you mean `Rates`"),
        ([two, "-o", "a.png"], 2, "cannot tell the format of a.png"),
        ([two, "--job", "A", "--format", "dot", "-o", two], 2, "is a source file"),
        ([project.write("none.tdsl", "")], 2, "defines no job"),
        ([project.write("bad.tdsl", "job A { tNo() }")], 1, "unknown component"),
        ([WAREHOUSE], 2, "too many for an SVG"),
    ]:
        assert main(["graph", *map(str, words)]) == status
        assert message in capsys.readouterr().err


def test_the_readme_graph_is_current():
    """Positions aside, which a release of Graphviz may move."""
    geometry = re.compile(r' (x|y|d|width|height|viewBox)="[^"]*"')
    committed = (ROOT / generated.README_GRAPH).read_text("utf-8")
    fresh = generated.example_graph(ROOT / "examples/orders")
    assert geometry.sub("", committed) == geometry.sub(
        "", fresh
    ), "run `make generated`"
