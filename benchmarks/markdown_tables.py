"""A benchmark's tables as Markdown."""

from collections.abc import Mapping

Rows = dict[str, dict[str, str]]  # by the row's name and the column's


def markdown(tables: Mapping[str, Rows]) -> str:
    """Each table under its title."""
    return "\n".join(_table(title, rows) for title, rows in tables.items())


def _table(title: str, rows: Rows) -> str:
    if not rows:
        return f"### {title}\n\nNone.\n"
    header = ["", *next(iter(rows.values()))]
    lines = [header, ["---"] * len(header), *([name, *row.values()] for name, row in rows.items())]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
