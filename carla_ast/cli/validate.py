from typing import Annotated, Any

from typer import Option

import carla_ast
from carla_ast.cli._carla_options import Host, Port, Timeout
from carla_ast.cli._options import RunFolder, SutArgs, Trust, parse_settings


def command(
    folder: RunFolder,
    host: Host = None,
    port: Port = None,
    servers: Annotated[
        list[str] | None, Option("--server", metavar="HOST:PORT", help="A server; repeat it to use several.")
    ] = None,
    sut: Annotated[str | None, Option(metavar="SPEC", show_default="the run's", help="The planner.")] = None,
    sut_args: SutArgs = None,
    repeats: Annotated[int, Option(help="Attempts at each finding, in each mode.")] = 3,
    findings: Annotated[list[int] | None, Option("--finding", metavar="N", help="Only this one; repeatable.")] = None,
    all_failures: Annotated[bool, Option("--all", help="Every stored failure, not one for each finding.")] = False,
    video: Annotated[
        str | None, Option(metavar="chase|top", help="Film each first attempt; top needs no rendering.")
    ] = None,
    reload: Annotated[bool, Option(help="Reload the world before each attempt: slower, but repeatable.")] = True,
    timeout: Timeout = 20.0,
    resume: Annotated[bool, Option("--resume", help="Go on with a validation that was cut short.")] = False,
    trust: Trust = False,
) -> None:
    """Play a run's findings in CARLA, and say which of them happen there too."""
    view: Any = video and video.lower()
    carla_ast.validate(
        folder,
        host,
        port,
        servers=servers,
        sut=sut,
        sut_args=parse_settings("--sut-arg", sut_args),
        repeats=repeats,
        findings=findings,
        all_failures=all_failures,
        video=view,
        reload=reload,
        timeout=timeout,
        resume=resume,
        trust=trust,
    )
