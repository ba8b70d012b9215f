"""One simple planner that costs what it is told to, as a class and as a command. It imports nothing slow."""

import json
import os
import sys
import time
from typing import Any

from carla_ast import Control, Observation


def acceleration(speed: float, s: float, others: list[tuple[float, float]]) -> float:
    return -8.0 if any(0 < ahead - s < 6 + speed**2 / 10 and abs(d) < 1.75 for ahead, d in others) else 1.0


class Toy:
    def __init__(self, computes: float = 0.0, waits: float = 0.0, pid_file: str | None = None) -> None:
        self._computes, self._waits = computes, waits
        if pid_file:
            with open(pid_file, "w") as file:
                file.write(str(os.getpid()))

    def step(self, obs: Observation) -> Control:
        if self._waits:
            time.sleep(self._waits)
        if self._computes:
            until = time.process_time() + self._computes
            while time.process_time() < until:
                sum(range(500))
        return Control(acceleration(obs.ego.speed, obs.ego.s, [(actor.s, actor.d) for actor in obs.actors]))


def serve() -> None:
    for line in sys.stdin:
        message: Any = json.loads(line)
        if message["type"] == "hello":
            print('{"protocol": 1}', flush=True)
        elif message["type"] == "step":
            ego, others = message["ego"], [(actor["s"], actor["d"]) for actor in message["actors"]]
            print(json.dumps({"id": message["id"], "acceleration": acceleration(ego["speed"], ego["s"], others)}))
            sys.stdout.flush()


if __name__ == "__main__":
    serve()
