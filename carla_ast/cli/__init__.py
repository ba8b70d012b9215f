"""The command line. Each public module here is one command: its `command` calls the Python function of that name."""

import io
import pkgutil
import re
import signal
import sys
from importlib import import_module
from itertools import pairwise
from typing import Any

import typer
from typer.core import TyperCommand

from carla_ast.cli._options import parse_settings
from carla_ast.errors import CarlaAstError, InputError
from carla_ast.masking import mask_standard_streams
from carla_ast.support.secrets import conceal
from carla_ast.support.text import visible


class _StrictCommand(TyperCommand):
    """The parser alone would keep only the last value of an option, and quote stray words, which may be secrets."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, strays, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            only_switches_on = getattr(option, "is_flag", False) and not option.secondary_opts
            if given.count(option) > 1 and not (option.multiple or only_switches_on):
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{names} is given more than once, and takes one value.")
            if (option.metavar or "").startswith("KEY="):
                parse_settings(option.opts[0], values[option.name])
        for word, following in pairwise(args):
            lacks_value = re.fullmatch(r"(--[\w-]+=)?[\w.-]+=", word) and not following.startswith("-")
            if lacks_value and conceal({word: following}) != {word: following}:
                raise InputError("A secret setting has a space after its =. Write KEY=VALUE as one word.")
        if strays and any(option.metavar in ("KEY=VALUE", "SPEC") for option in given):
            raise InputError(
                f"Word {args.index(strays[0]) + 1} after `{ctx.command_path}` belongs to no option. "
                "Put a command or a value that has spaces in quotes."
            )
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
                subcommand.cls = _StrictCommand
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_StrictCommand)(command)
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
