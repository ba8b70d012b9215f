"""The reactive planner's class and configuration, from the user's settings and the scene."""

from __future__ import annotations

import dataclasses
import difflib
import importlib
import logging
import math
from typing import Any

import numpy as np
import yaml
from commonroad_rp.reactive_planner import ReactivePlanner
from commonroad_rp.utility.config import ReactivePlannerConfiguration
from line_protocol import Message, SettingError
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

_BEND = 0.5  # rad by which a route must turn to need the longer horizon

_SECTIONS: dict[str, Any] = {
    field.name: field.type for field in dataclasses.fields(ReactivePlannerConfiguration) if field.init
}
_NAMES = [
    f"{name}.{field.name}" for name, section in _SECTIONS.items() for field in dataclasses.fields(section) if field.init
]


def planner_class(name: object) -> Any:
    if name is None:
        return ReactivePlanner
    module, _, attribute = str(name).partition(":")
    if not all(word.isidentifier() for word in (*module.split("."), attribute)):
        raise SettingError(f"--sut-arg planner={name}: write it as module:Class, and give its folder as path.")
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ImportError as error:
        raise SettingError(f"--sut-arg planner={name}: {error}. --sut-arg path=FOLDER adds a folder.") from None
    if not (isinstance(found, type) and issubclass(found, ReactivePlanner)):
        raise SettingError(f"--sut-arg planner={name}: {module} has no subclass of ReactivePlanner by that name.")
    return found


def configuration(file: str | None, overrides: Message, scene: Message) -> ReactivePlannerConfiguration:
    """The overrides come before the scene's car, and that comes before the file."""
    values = {
        **(_checked(_read(file), f"In {file},") if file else _quicker(scene)),
        "debug.multiproc": False,
        **_car(scene),
        **_checked(overrides, "--sut-arg"),
    }
    given: dict[str, Message] = {section: {} for section in _SECTIONS}
    for name, value in values.items():
        section, key = name.split(".")
        given[section][key] = value
    config = ReactivePlannerConfiguration(**{name: section(**given[name]) for name, section in _SECTIONS.items()})
    _refuse_unusable(config)
    config.vehicle.update_vehicle_config(given["vehicle"])
    return config


def _quicker(scene: Message) -> Message:
    """With its own horizon of 60 steps and 4 levels, a step in which no sample is free takes many seconds.

    Its example ZAM_Over has 20 steps, but with so few it may never move off again once it has stopped in a bend.
    """
    dx, dy = np.diff(scene["route"], axis=0).T
    bends = np.ptp(np.unwrap(np.arctan2(dy, dx))) > _BEND
    return {"planning.time_steps_computation": 30 if bends else 20, "sampling.num_sampling_levels": 3}


def _car(scene: Message) -> Message:
    return {
        "vehicle.length": scene["ego_length"],
        "vehicle.width": scene["ego_width"],
        "vehicle.wb_front_axle": scene["wheelbase"] / 2,
        "vehicle.wb_rear_axle": scene["wheelbase"] / 2,
        "vehicle.a_max": scene["max_brake"],  # its one limit, for braking and for speeding up
        "vehicle.delta_min": -scene["max_steering"],
        "vehicle.delta_max": scene["max_steering"],
    }


def _read(file: str) -> Message:
    try:
        sections = OmegaConf.to_container(OmegaConf.load(file), resolve=True)
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise SettingError(f"Cannot read {file}: {' '.join(str(error).split())}") from None
    if not isinstance(sections, dict) or not all(isinstance(keys or {}, dict) for keys in sections.values()):
        raise SettingError(f"{file} must hold sections of settings, such as planning: {{dt: 0.1}}.")
    return {f"{section}.{key}": value for section, keys in sections.items() for key, value in (keys or {}).items()}


def _checked(values: Message, source: str) -> Message:
    """Converted to the types that the planner declares, as its own loader checks them."""
    converted = {}
    for name, value in values.items():
        if name not in _NAMES:
            hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, _NAMES, n=1))
            raise SettingError(f"{source} {name} is not in the planner's configuration.{hint}")
        section, key = name.split(".")
        try:
            merged = OmegaConf.merge(OmegaConf.structured(_SECTIONS[section]), {key: value})
            converted[name] = getattr(OmegaConf.to_object(merged), key)
        except (OmegaConfBaseException, TypeError, ArithmeticError) as error:
            raise SettingError(
                f"{source} {name} cannot be {value!r}: {str(error).splitlines()[0].rstrip('.')}."
            ) from None
    return converted


def _refuse_unusable(config: ReactivePlannerConfiguration) -> None:
    """On these the planner would fail in the middle of a search, or never find a plan."""
    planning, sampling, vehicle = config.planning, config.sampling, config.vehicle
    steps, finest = planning.time_steps_computation, max(1, sampling.num_sampling_levels)
    margin = planning.safety_margin_dynamic_obstacles
    for name, holds, wanted in (
        ("sampling.num_sampling_levels", finest >= 2, "2 or more, since the planner skips the first"),
        ("planning.dt", 0 < planning.dt <= 1 / finest, "above 0, and at most 1 / sampling.num_sampling_levels"),
        ("planning.time_steps_computation", steps >= 2, "2 or more"),
        ("planning.replanning_frequency", 1 <= planning.replanning_frequency <= steps, "from 1 to the horizon's steps"),
        ("planning.standstill_lookahead", 0 <= planning.standstill_lookahead <= steps, "from 0 to the horizon's steps"),
        ("planning.safety_margin_dynamic_obstacles", 0 <= margin < math.inf, "0 or more"),
        (
            "sampling.t_min",
            2 * planning.dt <= sampling.t_min <= steps * planning.dt,
            "from twice planning.dt to the horizon",
        ),
        (
            "planning.continuous_collision_check",
            not (planning.continuous_collision_check and margin),
            "false with a margin, on which that check fails",
        ),
        ("sampling.vel_init_samples", sampling.vel_init_samples >= 1, "1 or more"),
        ("sampling.pos_init_samples", sampling.pos_init_samples >= 1, "1 or more"),
        (
            "sampling.longitudinal_mode",
            sampling.longitudinal_mode == "velocity_keeping",
            "velocity_keeping, since it is given no place to stop",
        ),
        (
            "debug.logging_level",
            isinstance(logging.getLevelName(config.debug.logging_level), int),
            "a level such as INFO",
        ),
        ("sampling.d_max", sampling.d_min <= sampling.d_max, "at least sampling.d_min"),
        ("sampling.max_deceleration_ratio", 0 < sampling.max_deceleration_ratio <= 1, "above 0, and at most 1"),
        ("sampling.sampling_method", sampling.sampling_method == 1, "1, since no reachable sets are computed here"),
        ("vehicle.id_type_vehicle", vehicle.id_type_vehicle in (1, 2, 3, 4), "from 1 to 4"),
        ("debug.multiproc", not config.debug.multiproc, "false: --workers sets the number of processes"),
    ):
        if not holds:
            section, key = name.split(".")
            raise SettingError(f"{name} is {config[section][key]}, and must be {wanted}.")
