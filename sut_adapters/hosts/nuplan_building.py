"""Planners and trackers, built from their configs."""

from __future__ import annotations

import pickle
from pathlib import Path

import nuplan.planning.script.config.simulation as shipped_configs
from hydra.utils import instantiate
from line_protocol import SettingError
from nuplan.common.actor_state.vehicle_parameters import VehicleParameters
from nuplan.planning.simulation.controller.tracker.lqr import LQRTracker
from nuplan.planning.simulation.observation.observation_type import DetectionsTracks
from nuplan.planning.simulation.planner.abstract_planner import AbstractPlanner
from nuplan_config import explain, target_of
from omegaconf import DictConfig, OmegaConf

_ML_PLANNER = "nuplan.planning.simulation.planner.ml_planner.ml_planner.MLPlanner"


class PlannerFactory:
    """Makes a planner for each episode, as nuPlan does for each scenario: `initialize` need not forget the last."""

    def __init__(self, config: DictConfig) -> None:
        self._config, name = config, config["_target_"]
        target = target_of(config)
        if isinstance(target, type) and not issubclass(target, AbstractPlanner):
            raise SettingError(f"{name} is not a subclass of nuPlan's AbstractPlanner.")
        if getattr(target, "requires_scenario", False):
            raise SettingError(f"{name} requires a recorded nuPlan scenario, and an episode here has no recording.")
        try:
            planner = self._build()
            wanted = planner.observation_type()
        except Exception as error:
            raise SettingError(f"Cannot build {name}: {explain(error)}.") from None
        if wanted is not DetectionsTracks:
            raise SettingError(
                f"{name} observes {getattr(wanted, '__name__', wanted)}, but there are no sensors here: "
                "a planner can only be given DetectionsTracks."
            )
        self._pickled = _pickled(planner)

    def __call__(self) -> AbstractPlanner:
        return self._build() if self._pickled is None else pickle.loads(self._pickled)

    def _build(self) -> AbstractPlanner:
        if self._config["_target_"] != _ML_PLANNER:
            return instantiate(self._config)
        # The devkit's builder does more only for this planner, and cannot be imported without PyTorch.
        from nuplan.planning.script.builders.planner_builder import build_planners

        return build_planners({"planner": self._config}, None)[0]


def build_lqr_tracker(vehicle: VehicleParameters) -> LQRTracker:
    file = Path(shipped_configs.__path__[0], "ego_controller/tracker/lqr_tracker.yaml")
    tuning = OmegaConf.to_container(OmegaConf.load(file))
    return LQRTracker(**{key: value for key, value in tuning.items() if not key.startswith("_")}, vehicle=vehicle)


def _pickled(planner: AbstractPlanner) -> bytes | None:
    """Unpickling is quicker than Hydra, and spares loading a model. Unlike `deepcopy` it refuses a closure, which
    would stay bound to the first planner."""
    try:
        pickle.loads(pickled := pickle.dumps(planner))
    except Exception:
        return None
    return pickled
