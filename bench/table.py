"""Results as Markdown: printed, and put in their places in docs/benchmarks.md."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is measured."""
    lines = [f"| {' | '.join(columns)} |", f"|{'---|' * len(columns)}"]
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        lines.append(f"| {' | '.join(cells)} |{' |' * (len(columns) - len(row))}")
        print(lines[-1], flush=True)
    record(title, "\n".join(lines))


def record(title: str, text: str) -> None:
    """Between the page's `<!-- title -->` and the next `<!-- end -->`, if it has them."""
    block = re.compile(rf"(<!-- {re.escape(title)} -->).*?(<!-- end -->)", re.S)
    page = PAGE.read_text(encoding="utf-8")
    if block.search(page):
        PAGE.write_text(block.sub(lambda at: f"{at[1]}\n{text}\n{at[2]}", page), encoding="utf-8")
