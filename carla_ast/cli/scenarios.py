import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from carla_ast.errors import InputError


def command(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The scenario to copy.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", show_default="NAME.yaml", help="Where to copy it.")] = None,
    map: Annotated[str | None, Option(metavar="FILE|TOWN", help="Lay the copy on this map.")] = None,
    site: Annotated[str | None, Option(metavar="NAME", show_default="the first", help="See `sites`.")] = None,
) -> None:
    """List the shipped scenarios, or copy one out to edit."""
    from rich.console import Console
    from rich.table import Table

    from carla_ast.commands.scenarios import copy_scenario, list_scenarios

    if name:
        path = copy_scenario(name, out, map=map, site=site)
        print(f"Wrote {path}. To search it:\n  carla-ast run --scenario {shlex.quote(str(path))} --sut idm --out run1")
        return
    if out or map or site:
        raise InputError("Name the scenario to copy; `carla-ast scenarios` lists them.")
    table = Table("scenario", "what happens", box=None)
    for row in list_scenarios().items():
        table.add_row(*row)
    Console(markup=False, highlight=False).print(table)
