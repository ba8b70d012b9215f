"""The command line. Each public module here is one command: its `command` calls the Python function of that name."""

import io
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from carla_ast.errors import CarlaAstError, InputError
from carla_ast.masking import mask_standard_streams
from carla_ast.support.text import visible


class _OncePerOption(TyperCommand):
    """The parser alone would keep the last value of an option, and drop the others in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            only_switches_on = getattr(option, "is_flag", False) and not option.secondary_opts
            if given.count(option) > 1 and not (option.multiple or only_switches_on):
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{names} is given more than once, and takes one value.")
        return super().parse_args(ctx, args)


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def describe() -> None:
        """Find out how a driving planner fails around pedestrians."""

    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    for name in sorted(names, key=lambda name: (name != "run", name)):
        command = import_module(f"{__name__}.{name}").command
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = _OncePerOption
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_OncePerOption)(command)
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a polite kill saves and cleans up as Ctrl-C does
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ³, or the letters of a user's names
    mask_standard_streams()
    try:
        build_app()(prog_name="carla-ast")
    except CarlaAstError as error:
        print(visible(f"error: {error}"), file=sys.stderr)
        sys.exit(error.exit_status)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # all is saved, and libraries are slow to exit
