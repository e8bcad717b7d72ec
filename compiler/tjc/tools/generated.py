"""Rewrites a checkout's generated files: `python -m tjc.tools.generated`, at its top."""

from pathlib import Path

import tjc
from tjc.tools import reference
from tjc.tools.review.diagram import job_diagram
from tjc.tools.review.project import load_project
from tjc.tools.review.svg import as_svg

README_GRAPH = Path("docs/orders.svg")


def example_modules(folder: Path) -> dict[Path, str]:
    """The modules of the jobs that no other calls: each holds its children."""
    compiled = tjc.compile(folder)
    return {
        folder / f"{name}.py": compiled.modules[name] for name in compiled.entry_points
    }


def example_graph(folder: Path) -> str:
    project = load_project(str(folder))
    return as_svg(job_diagram(project, project.main_job()))


def main() -> None:
    files = {Path("docs", name): text for name, text in reference.pages().items()}
    files[README_GRAPH] = example_graph(Path("examples/orders"))
    for folder in sorted({path.parent for path in Path("examples").glob("*/*.tdsl")}):
        files |= example_modules(folder)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8", newline="\n")
        print(path)


if __name__ == "__main__":
    main()
