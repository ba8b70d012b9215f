"""Options of the commands that talk to CARLA."""

from typing import Annotated

from typer import Option

Host = Annotated[str | None, Option(show_default="127.0.0.1", help="The CARLA server's host.")]
Port = Annotated[int | None, Option(show_default="2000", help="The CARLA server's port.")]
Timeout = Annotated[float, Option(help="Seconds to wait for the server; six times as long while it loads a map.")]
