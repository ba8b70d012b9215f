"""The command line. Each public module here is one command: its `command` calls the Python function of that name."""

import io
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from carla_ast.errors import CarlaAstError
from carla_ast.masking import mask_standard_streams


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def describe() -> None:
        """Find out how a driving planner fails around pedestrians."""

    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    for name in sorted(names, key=lambda name: (name != "run", name)):
        command = import_module(f"{__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a polite kill saves and cleans up as Ctrl-C does
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ³, or the letters of a user's names
    mask_standard_streams()
    try:
        build_app()(prog_name="carla-ast")
    except CarlaAstError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # all is saved, and libraries are slow to exit
