"""A planner in an environment of its own. It needs nothing from carla-ast, and drives as my_planner.py does.

carla-ast run --sut "cmd:python3 examples/line_planner.py" --out run
"""

import json
import sys

for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        cruise_speed = message["settings"].get("cruise_speed", message["scene"]["speed_limit"])
        print(json.dumps({"protocol": 1}), flush=True)
    elif message["type"] == "reset":
        pass  # a planner with a memory begins it anew here, and keeps one for each message["slot"]
    elif message["type"] == "step":
        ego = message["ego"]
        stopping_distance = 6 + ego["speed"] ** 2 / 10
        blocked = any(0 < one["s"] - ego["s"] < stopping_distance and abs(one["d"]) < 1.75 for one in message["actors"])
        acceleration = -8.0 if blocked else min(2.0, cruise_speed - ego["speed"])
        print(json.dumps({"id": message["id"], "acceleration": acceleration}), flush=True)
