"""The script that serves a nuPlan planner over the line protocol."""

from __future__ import annotations

import sys

from line_protocol import Host, Message, SettingError, serve


def open_host(settings: Message, scene: Message) -> Host:
    try:
        from nuplan_simulation import Simulation  # only now, so that what the devkit prints stays out of the exchange
    except ImportError as error:
        raise SettingError(
            f"{sys.executable} cannot import nuPlan's devkit: {error}. Give the planner's interpreter as "
            "--sut-arg python=PROGRAM, and any checkouts as --sut-arg path=FOLDER:FOLDER."
        ) from None
    return Simulation(settings, scene)


if __name__ == "__main__":
    serve(open_host)
