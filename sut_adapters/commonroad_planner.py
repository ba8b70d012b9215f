"""CommonRoad's reactive planner, unmodified, under the interpreter that it is installed in. See docs/commonroad.md."""

import os
from typing import Any

from carla_ast.errors import InputError

from .interpreters import HostedProgram, stated_traits


class CommonRoad(HostedProgram):
    def __init__(
        self,
        python: str | None = None,
        config: str | None = None,
        planner: str | None = None,
        path: str = "",
        margin: float | None = None,
        **overrides: Any,
    ) -> None:
        """`overrides` have dotted names, as in `planning.dt`. Only the planner's environment can check them."""
        if python is None:
            raise InputError(
                "Name a Python that has commonroad-reactive-planner, as in --sut-arg python=/env/bin/python."
            )
        traits = stated_traits(overrides)
        for name in overrides:
            if "." not in name:
                raise InputError(
                    f"--sut-arg {name}: commonroad has no such setting. It takes python, config, planner, path, margin "
                    "and the dotted names of the planner's configuration, such as planning.time_steps_computation."
                )
        if margin is not None:
            if (own_name := "planning.safety_margin_dynamic_obstacles") in overrides:
                raise InputError(f"--sut-arg margin is short for {own_name}: give only one of them.")
            overrides[own_name] = margin
        if config is not None and not os.path.isfile(config := os.path.expanduser(str(config))):
            raise InputError(f"--sut-arg config={config}: there is no such file.")
        settings = {"config": config, "planner": planner, "traits": traits, "overrides": overrides}
        super().__init__("commonroad_main.py", python, path, settings)
