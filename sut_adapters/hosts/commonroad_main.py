"""The script that serves CommonRoad's reactive planner."""

from __future__ import annotations

import sys

from line_protocol import Host, Message, SettingError, serve


def open_host(settings: Message, scene: Message) -> Host:
    try:
        from commonroad_driving import ReactiveHost
    except ImportError as error:
        raise SettingError(
            f"{sys.executable} cannot import it: {error}. Install commonroad-reactive-planner==2025.1 there."
        ) from None
    return ReactiveHost(settings, scene)


if __name__ == "__main__":
    serve(open_host)
