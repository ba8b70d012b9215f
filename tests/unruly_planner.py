"""One planner, as a class and as a command, that cruises and does `trick` one second into the episode seeded `when`."""

import json
import os
import signal
import subprocess
import sys
import time


def perform(trick):
    """Returns the acceleration to answer with, if it returns."""
    print("about to", trick, file=sys.stderr, flush=True)
    if trick == "raise":
        raise KeyError("no such lane")
    if trick == "exit":
        os._exit(7)
    if trick == "segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    if trick == "hang":
        time.sleep(600)
    if trick == "print":
        print("debug: hello", flush=True)
    return {"nan": float("nan"), "text": "fast"}.get(trick, 0.5)


class Unruly:
    def __init__(self, trick=None, when=None, tally=None, kill_every=None, family=None):
        self.trick, self.when, self.tally, self.kill_every = trick, when, tally, kill_every
        if family:
            helper = subprocess.Popen(["sleep", "600"])
            with open(family, "a") as pids:
                print(os.getpid(), helper.pid, file=pids)

    def reset(self, scene):
        self.seed, self.calls = scene.seed, 0

    def step(self, obs):
        from carla_ast import Control

        return Control(self.decide())

    def decide(self):
        self.calls += 1
        if self.tally:
            with open(self.tally, "a") as tally:
                tally.write(".")
                if self.kill_every and tally.tell() % self.kill_every == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        if self.trick and self.calls == 6 and self.when in (None, self.seed):
            return perform(self.trick)
        return 0.5 - 0.01 * self.calls  # it has a memory, so an episode cannot be picked up halfway


if __name__ == "__main__":
    planners = {}
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "hello":
            settings = message["settings"]
            print('{"protocol": 1}', flush=True)
        elif message["type"] == "reset":
            planner = planners[message["slot"]] = Unruly(**settings)
            planner.seed, planner.calls = message["seed"], 0
        else:
            print(json.dumps({"id": message["id"], "acceleration": planners[message["slot"]].decide()}), flush=True)
