"""From detections to tracks."""

import math

from carla_ast.sut.contract import ActorState, Observation

from ..drive import Track

_COASTING = 1.5  # s for which a missed actor is taken to go on as before
_VEHICLE_HORIZON = 2.5  # s; beyond it, a drift within the lane would look like a lane change


class Tracker:
    def __init__(self, ego_length: float) -> None:
        self._ego_length = ego_length
        self._known: dict[int, tuple[float, float, ActorState]] = {}  # first seen, last seen, and as what

    def update(self, obs: Observation) -> list[Track]:
        """Everyone who is not yet behind the ego."""
        now, ego, known, tracks = obs.time, obs.ego, self._known, []
        for actor in obs.actors:
            known[actor.id] = known[actor.id][0] if actor.id in known else now, now, actor
        for first, last, actor in known.values():
            missed_for, walks = now - last, actor.kind == "pedestrian"
            ahead = actor.s + actor.vs * missed_for - ego.s
            if missed_for > _COASTING or ahead < (-self._ego_length / 2 if walks else 0.0):
                continue
            along, across = actor.length / 2, actor.width / 2
            if not walks:
                turned = actor.heading - ego.heading + ego.yaw
                cos, sin = abs(math.cos(turned)), abs(math.sin(turned))
                along, across = along * cos + across * sin, along * sin + across * cos
            gap, d = ahead - along - self._ego_length / 2, actor.d + actor.vd * missed_for
            track = Track(actor.id, actor.kind, gap, d, actor.vs, actor.vd, along, across, now - first, missed_for)
            if not walks:
                track.horizon, track.berth = _VEHICLE_HORIZON, 0.55
            tracks.append(track)
        return tracks
