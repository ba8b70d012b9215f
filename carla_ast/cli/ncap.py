import carla_ast
from carla_ast.cli._options import Sut, SutArgs, parse_settings


def command(sut: Sut, sut_args: SutArgs = None) -> None:
    """Play Euro NCAP's pedestrian tests at every speed, and show the impact speeds."""
    carla_ast.ncap(sut, sut_args=parse_settings("--sut-arg", sut_args))
