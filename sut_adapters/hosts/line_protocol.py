"""The planner's end of the line protocol, for the scripts in this folder."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, Protocol

Message = dict[str, Any]
Step = Callable[[Message], Message]  # from a step's message to the answer, without its id


class SettingError(Exception):
    """The user's settings or environment are at fault. The message is whole sentences, shown with no traceback."""


class Host(Protocol):
    greeting: Message  # without `protocol` and `acknowledges_resets`

    def begin(self, scene: Message, seed: int) -> Step:
        """Begins an episode. `scene` is the same object each time, and has what the greeting wants."""


def serve(open_host: Callable[[Message, Message], Host]) -> None:
    """`open_host(settings, scene)` imports the planner. Returns when the input ends."""
    # The exchange moves to other descriptors, so that nothing that the planner prints or reads can touch it.
    with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        faulthandler.enable()
        faulthandler.register(signal.SIGUSR1, chain=True)

        def answer(address: Message, work: Callable[..., Message], *arguments: Any) -> None:
            try:
                line = json.dumps({**address, **work(*arguments)}, allow_nan=False)
            except SettingError as error:
                line = json.dumps({**address, "error": _printable(str(error))})
            except Exception:
                line = json.dumps({**address, "error": _printable(traceback.format_exc())})
            print(line, file=answers, flush=True)

        hello = json.loads(requests.readline())
        scene, steps = hello["scene"], {}
        try:
            host = open_host({**hello["settings"], "step_timeout": hello["step_timeout"]}, scene)
        except SettingError as error:
            answer({"protocol": 1, "error": _printable(str(error))}, dict)
            return
        answer(
            {"protocol": 1, "acknowledges_resets": True, **host.greeting, **hello["settings"].get("traits", {})}, dict
        )

        def begin(reset: Message) -> Message:
            steps[reset["slot"]] = host.begin(scene, reset["seed"])
            return {}

        for message in map(json.loads, requests):
            kind = message.pop("type")
            if kind == "scene":
                scene.update(message)
            elif kind == "reset":
                answer({"slot": message["slot"]}, begin, message)
            elif kind == "step":
                answer({"id": message["id"]}, steps[message["slot"]], message)


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
