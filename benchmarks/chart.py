"""Draws the means of the first table of docs/performance.md, as docs/speed.svg."""

import re
from html import escape

from harness import HERE

DOCS = HERE.parent / "docs"
LEFT, WIDEST, STEP = 120, 400, 26
FONT = 'font-family="sans-serif" font-size="13"'


def main() -> None:
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    found = re.findall(r"(?m)^\| ([^|]+) \|.*\) \| ([\d.]+)x \|$", page)
    means = {name.replace("`", ""): float(mean) for name, mean in found}
    height = STEP * len(means) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="580" height="{height}" {FONT}>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for at, name in enumerate(sorted(means, key=means.__getitem__, reverse=True)):
        top, width = 8 + at * STEP, round(WIDEST * means[name] / max(means.values()))
        fill = "#1f6feb" if name.endswith("engine") else "#afb8c1"
        lines += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width}" height="19" fill="{fill}"/>',
            f'<text x="{LEFT + width + 6}" y="{top + 14}">{means[name]:.1f}x</text>',
        ]
    (DOCS / "speed.svg").write_text("\n".join([*lines, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
