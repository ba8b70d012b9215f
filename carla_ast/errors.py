"""Errors that users see as a message and an exit status, never as our traceback."""

from carla_ast.masking import mask_logins


class CarlaAstError(Exception):
    exit_status = 3

    def __init__(self, message: object = "") -> None:
        super().__init__(mask_logins(str(message)))


class InputError(CarlaAstError):
    """A name, file or setting that the user can correct."""

    exit_status = 2


class FolderBusyError(InputError):
    """Another command holds the folder's lock."""


class PlannerError(CarlaAstError):
    """The planner under test failed to load, raised, or answered nonsense."""


class SimulatorError(CarlaAstError):
    """The simulator could not be reached, or failed."""
