"""A rule-based planner that brakes as hard as it takes to stop short of whoever is, or will be, in its way."""

from ..drive import Command, Drive
from .stack import FIRM_BRAKE, Stack

_STANDOFF, _LEAD_TIME = 2.5, 0.5  # m, s
_ONSET = 2.0  # m/s²: it brakes once it needs this much
_LEADER_BRAKE = 8.0  # m/s²


class StoppingDistance(Stack):
    def plan(self, drive: Drive, top_speed: float) -> Command:
        speed, hardest = drive.ego.speed, drive.scene.max_brake
        acceleration = max(-FIRM_BRAKE, min(2.0, 2.5 * (top_speed - speed)))
        for track in drive.tracks:
            if not drive.is_in_the_way(track):
                continue
            room = track.gap - _STANDOFF - _LEAD_TIME * speed
            if track.walks:
                room += min(track.vs, 0.0) * (0.5 + speed / 4)
            else:
                room += max(track.vs, 0.0) ** 2 / (2 * _LEADER_BRAKE)
            needed = speed**2 / (2 * room) if room > 0.1 else hardest
            onset = _ONSET if track.walks else 2 * _ONSET
            acceleration = min(acceleration, -min(hardest, 1.2 * needed) if needed > onset else 1.5)
        return Command(acceleration)
