"""The process in which a user's Python planner runs. It exchanges pickles with a HostedDriver."""

import faulthandler
import functools
import os
import pickle
import signal
from typing import Any, BinaryIO, NamedTuple

from carla_ast.errors import CarlaAstError, PlannerError
from carla_ast.support.child import HEADER
from carla_ast.sut.decider import Decider, planner_traceback
from carla_ast.sut.plain import PlainPlanners
from carla_ast.sut.specs import check_planner, is_plain, load_planner


class Opening(NamedTuple):
    """The first message. Another one begins afresh in its own world, with what has been imported."""

    name: str
    pickled_planner: bytes
    views: Any


def framed(message: Any) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body)) + body


def serve() -> None:
    # The exchange moves to other descriptors, so that nothing that the planner prints or reads can touch it.
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        faulthandler.enable()
        faulthandler.register(signal.SIGUSR1, chain=True)
        request = _read(requests)
        while request is not None:
            try:
                decider = _open(*request)
            except CarlaAstError as error:
                _write(replies, error)
                return
            _write(replies, decider.traits)
            while (request := _read(requests)) is not None and not isinstance(request, Opening):
                _write(replies, decider.reply_to(request))
            decider.close()


@functools.cache
def _load(name: str, pickled_planner: bytes) -> tuple[Any, dict[str, Any]]:
    try:
        sut, arguments = pickle.loads(pickled_planner)
    except Exception as error:
        raise PlannerError(f"The planner {name} failed to import:\n{planner_traceback(error)}") from None
    return load_planner(sut), arguments


def _open(name: str, pickled_planner: bytes, views: Any) -> Decider:
    planner, arguments = _load(name, pickled_planner)
    if is_plain(planner):
        check_planner(name, planner, **arguments)
        return PlainPlanners(views, planner, arguments)
    from carla_ast.sut.building import build_driver  # slow to import, as is the world

    return build_driver(name, planner, arguments, views.road.world)


def _read(stream: BinaryIO) -> Any:
    header = stream.read(HEADER.size)
    return pickle.loads(stream.read(HEADER.unpack(header)[0])) if header else None


def _write(stream: BinaryIO, message: Any) -> None:
    stream.write(framed(message))
    stream.flush()
