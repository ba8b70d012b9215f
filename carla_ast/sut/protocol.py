"""`cmd:` planners: JSON lines on standard input and output. docs/planners.md defines the protocol."""

import dataclasses
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from carla_ast.errors import InputError, PlannerError
from carla_ast.masking import mask
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.support.text import visible
from carla_ast.sut.contract import ActorState, EgoState, Observations
from carla_ast.sut.decider import KEEP_ROUTE, Plan, Traits
from carla_ast.sut.process import ProcessDriver, RubbishError
from carla_ast.sut.program import Program
from carla_ast.sut.views import Views

PROTOCOL = 1
_LONGEST_LINE = 1 << 24


class _Greeting(msgspec.Struct, forbid_unknown_fields=True):
    protocol: int
    planning_period: float | None = None
    episodes_at_once: int | None = None
    deterministic: bool = True
    acknowledges_resets: bool = False
    wants: list[Literal["map", "opendrive"]] = []
    error: str | None = None  # why it cannot start with these settings


class _Acknowledgement(msgspec.Struct, forbid_unknown_fields=True):
    slot: int
    error: str | None = None


class _Step(msgspec.Struct, tag="step", gc=False):
    id: int
    slot: int
    time: float
    ego: EgoState
    actors: list[ActorState]


class _Addressed(msgspec.Struct):
    id: int


class _Answer(_Addressed, forbid_unknown_fields=True, gc=False):
    acceleration: float | None = None
    steering: float | None = None
    trajectory: list[tuple[float, float, float]] | None = None
    rear_axle: bool = False
    error: str | None = None


# The contract's classes as structs, which take half the time to make and to encode.
_STRUCTS = [
    msgspec.defstruct(each.__name__, [field.name for field in dataclasses.fields(each)], gc=False)
    for each in (EgoState, ActorState)
]
_ENCODER, _ANSWERS = msgspec.json.Encoder(), msgspec.json.Decoder(_Answer)


class CommandDriver(ProcessDriver):
    def __init__(self, world: World, name: str, program: Program, timeout: float, log: Path | None) -> None:
        self._views, self._settings, self._asked = Views(world), program.settings, 0
        self._environment = {**os.environ, **program.environment}
        super().__init__(world, name, program.command, timeout, log)

    def _greet(self) -> None:
        self._unread, self._warm = b"", False
        scene = dataclasses.asdict(self._views.scene(0))
        del scene["seed"]
        hello = {"type": "hello", "protocol": PROTOCOL, "settings": self._settings, "step_timeout": self._timeout}
        self._send([hello | {"scene": scene}])
        line, *more = self._lines()
        try:
            greeting = msgspec.json.decode(line, type=_Greeting)
        except ValueError as error:
            is_object = isinstance(error, msgspec.ValidationError) and line.lstrip().startswith(b"{")
            raise _rubbish(line, f'the greeting {{"protocol": {PROTOCOL}}}' + f" ({error})" * is_object) from None
        if more:
            raise _rubbish(more[0], "nothing after the greeting")
        if greeting.protocol != PROTOCOL:
            raise PlannerError(f"The planner speaks protocol {greeting.protocol}, and this release speaks {PROTOCOL}.")
        if greeting.error is not None:
            raise InputError(mask(f"The planner {self._name} cannot start: {_told(greeting.error)}"))
        self.period, self.traits = greeting.planning_period, Traits.of(greeting)
        self._acknowledges_resets = greeting.acknowledges_resets
        if greeting.wants:
            self._send([{"type": "scene"} | {name: getattr(self._views.road, name) for name in greeting.wants}])

    def _begin(self, slots: Array, seeds: Array) -> None:
        pairs = zip(slots.tolist(), seeds.tolist(), strict=True)
        self._send([{"type": "reset", "slot": slot, "seed": seed} for slot, seed in pairs])
        waiting = set(slots.tolist() if self._acknowledges_resets else ())
        while waiting:
            for line in self._lines(starting=True):
                try:
                    answer = msgspec.json.decode(line, type=_Acknowledgement)
                    waiting.remove(answer.slot)
                except (ValueError, KeyError):
                    raise _rubbish(line, 'the acknowledgement of a reset, such as {"slot": 0},') from None
                if answer.error is not None:
                    self.faults[answer.slot] = _told(answer.error)

    def _ask(self, seen: Observations) -> Array:
        slots, first = seen.slots.tolist(), self._asked
        self._asked += len(slots)
        numbered = zip(range(first, self._asked), slots, self._views.observations(seen, *_STRUCTS), strict=True)
        self._send([_Step(number, slot, obs.time, obs.ego, obs.actors) for number, slot, obs in numbered])
        controls = [(0.0, 0.0)] * len(slots)
        for line, answer in self._answers(set(range(first, self._asked))):
            index = answer.id - first
            if answer.error is not None:
                self.faults[slots[index]] = _told(answer.error)
            elif (answer.acceleration is None) == (answer.trajectory is None):
                self.faults[slots[index]] = f"An answer has either acceleration or trajectory, unlike {_shown(line)}"
            elif answer.acceleration is None:
                points = np.array(answer.trajectory, dtype=float).reshape(-1, 3)
                self.plans[slots[index]] = Plan(points, answer.rear_axle)
            else:
                controls[index] = answer.acceleration, KEEP_ROUTE if answer.steering is None else answer.steering
        return np.array(controls)

    def _answers(self, waiting: set[int]) -> Iterator[tuple[bytes, _Answer]]:
        while waiting:
            for line in self._lines():
                try:
                    answer = _ANSWERS.decode(line)
                except ValueError as error:
                    answer = self._misshapen(line, error)
                if answer.id not in waiting:
                    raise _rubbish(line, "the id of an open request")
                waiting.remove(answer.id)
                yield line, answer
            self._warm = True

    def _misshapen(self, line: bytes, error: ValueError) -> _Answer:
        """A line that at least names its request leaves the exchange in step, so it fails that episode alone."""
        try:
            number = msgspec.json.decode(line, type=_Addressed).id
        except ValueError:
            raise _rubbish(line, "an answer in JSON, with finite numbers") from None
        return _Answer(number, error=f"The planner answered {_shown(line)}: {error}")

    def _hint_on_silence(self) -> str:
        return "" if self._warm else " Does it end each answer with a newline, and flush its output?"

    def _lines(self, starting: bool = False) -> list[bytes]:
        """One whole line or more."""
        since, patience = time.monotonic(), self._timeout if self._warm and not starting else self._start_timeout
        while True:
            received = self._child.receive(since, patience)
            self._unread += received
            if b"\n" in received:
                *lines, self._unread = self._unread.split(b"\n")
                if lines := [line.removeprefix(b"\xef\xbb\xbf") for line in lines if line.strip()]:
                    return lines
            if len(self._unread) > _LONGEST_LINE or time.monotonic() > since + 2 * patience:
                raise _rubbish(self._unread, "a whole line")

    def _send(self, messages: list[Any]) -> None:
        self._child.send(_ENCODER.encode_lines(messages))


def _rubbish(line: bytes, expected: str) -> RubbishError:
    cause = f"Expected {expected} on the planner's standard output, but read {_shown(line)}."
    return RubbishError(f"{cause} Logs belong on standard error.")


def _told(error: str) -> str:
    return visible(error).strip() or "The planner reported an error."


def _shown(line: bytes) -> str:
    return repr(line[:200].decode(errors="backslashreplace").strip())
