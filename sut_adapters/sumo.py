"""SUMO's default driver (Krauss), through libsumo. It keeps its lane, on the route laid straight."""

import contextlib
import functools
import math
import tempfile
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.sut.contract import ActorState, Control, Observation, Scene

try:
    with contextlib.redirect_stdout(None):  # it warns of any pyarrow but its own, though it carries its own Arrow
        import libsumo
except ImportError:
    raise InputError("The planner sumo needs its library: pip install libsumo.") from None

ORIGIN = 5_000.0  # m along SUMO's lane, of s = 0
LANE = "road_1"
_LENGTH, _VERGE = 20_000, 30.0
# Anywhere, and on the nearest lane whatever it permits. Kept to the pavement, a person is invisible to the cars.
_ANY_LANE = 6
_PINNED = 1e-9  # m/s: SUMO walks a person on from where we put them, before its cars look

_NETWORK = """<net version="1.20">
  <edge id="road" from="begin" to="end">
    <lane id="road_0" index="0" allow="pedestrian" speed="{speed}" length="{length}" width="{verge}"
          shape="0,-{side} {length},-{side}"/>
    <lane id="road_1" index="1" disallow="pedestrian" speed="{speed}" length="{length}" width="{width}"
          shape="0,0 {length},0"/>
    <lane id="road_2" index="2" allow="pedestrian" speed="{speed}" length="{length}" width="{verge}"
          shape="0,{side} {length},{side}"/>
  </edge>
  <junction id="begin" type="dead_end" x="0" y="0" incLanes="" intLanes="" shape="0,0 0,1"/>
  <junction id="end" type="dead_end" x="{length}" y="0" incLanes="road_0 road_1 road_2" intLanes=""
            shape="{length},0 {length},1"/>
</net>"""
_TYPES = """<additional>
  <vType id="car" length="{length}" width="{width}" sigma="0" speedDev="0"/>
  <vType id="person" vClass="pedestrian" speedDev="0"/>
  <route id="along" edges="road"/>
</additional>"""


class Sumo:
    """A process has one SUMO for all episodes in flight, so each call lays out its scene anew and takes one step.

    That loses nothing, since Krauss's driver has no memory. Its random dawdling is off, so that failures replay.
    """

    def __init__(self, cruise_speed: float | None = None) -> None:
        self._cruise_speed = cruise_speed

    def reset(self, scene: Scene) -> None:
        self._scene, self._lane_width = scene, min(scene.lanes, key=lambda lane: abs(lane.d)).width
        speed = float(self._cruise_speed or scene.speed_limit)
        self.road = self._lane_width, speed, scene.ego_length, scene.ego_width, scene.time_step

    def step(self, obs: Observation) -> Control:
        _keep_running(*self.road)
        people = [actor for actor in obs.actors if actor.kind == "pedestrian" and abs(actor.d) < _VERGE]
        boxes = [
            actor
            for actor in obs.actors
            if actor.kind != "pedestrian"
            and actor.s > obs.ego.s
            and abs(actor.d) < (self._lane_width + actor.width) / 2
        ]
        try:
            for person in people:
                add_person(person)
            for _ in range(2):  # a move takes effect at the end of a step, and holds through the next if repeated
                libsumo.simulationStep()
                for person in people:
                    move_person(person)
            add_car("ego", obs.ego.s, self._scene.ego_length, obs.ego.speed)
            for box in boxes:
                add_car(str(box.id), box.s, box.length, max(box.vs, 0.0))
            libsumo.simulationStep()
            return Control((libsumo.vehicle.getSpeed("ego") - obs.ego.speed) / self._scene.time_step)
        finally:
            for domain in (libsumo.vehicle, libsumo.person):
                for name in domain.getIDList():
                    domain.remove(name)


def start_sumo(lane_width: float, speed: float, ego_length: float, ego_width: float, step: float) -> None:
    """In place of any that runs in this process."""
    _keep_running.cache_clear()
    with tempfile.TemporaryDirectory() as folder:
        network, types = Path(folder, "road.net.xml"), Path(folder, "types.xml")
        side = (lane_width + _VERGE) / 2
        network.write_text(_NETWORK.format(speed=speed, length=_LENGTH, width=lane_width, verge=_VERGE, side=side))
        types.write_text(_TYPES.format(length=ego_length, width=ego_width))
        options = f"--step-length {step} --step-method.ballistic --collision.action warn --no-warnings"
        options += " --no-step-log --pedestrian.striping.dawdling 0"
        libsumo.start(["sumo", "-n", str(network), "-a", str(types), "--xml-validation", "never", *options.split()])


_keep_running = functools.lru_cache(maxsize=1)(start_sumo)


def add_car(name: str, s: float, length: float, speed: float) -> None:
    libsumo.vehicle.add(name, "along", "car")
    libsumo.vehicle.setLength(name, length)
    libsumo.vehicle.moveTo(name, LANE, ORIGIN + s + length / 2)  # SUMO places a car by its bumper
    libsumo.vehicle.setPreviousSpeed(name, speed, 0.0)


def add_person(person: ActorState) -> None:
    name = str(person.id)
    libsumo.person.add(name, "road", ORIGIN + person.s, typeID="person")
    libsumo.person.appendWalkingStage(name, ["road"], _LENGTH, speed=_PINNED)
    libsumo.person.setLength(name, person.length)
    libsumo.person.setWidth(name, person.width)


def move_person(person: ActorState) -> None:
    compass = math.degrees(math.atan2(person.vs, person.vd)) % 360
    libsumo.person.moveToXY(str(person.id), "", ORIGIN + person.s, person.d, compass, _ANY_LANE)
