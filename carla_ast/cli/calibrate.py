from pathlib import Path
from typing import Annotated

from typer import Option

import carla_ast
from carla_ast.cli._carla_options import Host, Port, Timeout


def command(
    out: Annotated[Path, Option(metavar="FILE", help="The scenario file to write, for `run --scenario`.")],
    scenario: Annotated[str, Option(metavar="NAME|FILE", help="The scenario to start from.")] = "crosswalk",
    host: Host = None,
    port: Port = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file in --out.")] = False,
    timeout: Timeout = 20.0,
) -> None:
    """Measure CARLA's cars and walkers, and write a scenario in which the twin's match them."""
    carla_ast.calibrate(scenario, host, port, out=out, overwrite=overwrite, timeout=timeout)
