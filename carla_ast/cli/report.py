import carla_ast
from carla_ast.cli._options import RunFolder


def command(folder: RunFolder) -> None:
    """Write DIR/report.html: the findings, each with a player, in one file that works offline."""
    print(carla_ast.report(folder))
