"""Search a method's settings with Optuna."""

import json
import statistics
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from carla_ast.errors import InputError
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.support.atomic import replacing
from carla_ast.support.plugins import load_plugin
from carla_ast.support.strict import Strict, validated
from carla_ast.sut.specs import PlannerSpec, describe_planner

TUNING_NAME, _SUCCESSOR_NAME = "tuning.json", ".new-tuning.json"
_LOG_SCALE_FROM = 30  # times from low to high
_RANDOM_TRIALS = 5  # before Optuna's model takes over


class Trial(BaseModel):
    method_args: dict[str, Any]
    kinds: list[int]  # by seed
    planner_steps: int

    @property
    def score(self) -> float:
        return statistics.fmean(self.kinds)


class Tuning(BaseModel):
    settings: Settings  # what every trial shares
    trials: list[Trial] = []  # the first has the method's defaults

    @property
    def best(self) -> Trial:
        return max(self.trials, key=lambda trial: trial.score)


class _TuningPlan(Strict):
    trials: int = Field(ge=1, le=10_000)
    seeds: int = Field(ge=1, le=100)
    ranges: dict[str, tuple[float, float]]


def tune(
    scenario: ScenarioSpec,
    sut: PlannerSpec,
    *,
    out: str | Path,
    method: str = "ppo",
    trials: int = 20,
    seeds: int = 2,
    steps: int = 30_000,
    seed: int = 0,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    sut_args: Mapping[str, Any] | None = None,
    method_args: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Tuning:
    """Find the settings with which `method` finds the most kinds. It calls the planner up to trials x seeds x steps
    times. `ranges` replaces the method's own; `method_args` are held fixed. Each trial is saved as it ends."""
    if not find_spec("optuna"):
        raise InputError("tune needs a library: pip install optuna")
    import optuna

    world, chosen, fixed = World(load_scenario(scenario)), load_plugin("method", method), dict(method_args or {})
    defaults = validated(chosen, fixed, f"--method-arg for {method}")
    own = {name: span for name, span in getattr(chosen, "ranges", {}).items() if name not in defaults.model_fields_set}
    plan = validated(_TuningPlan, {"trials": trials, "seeds": seeds, "ranges": ranges or own}, "Setting")
    spans = _checked_spans(defaults, plan.ranges, method)
    fixed = defaults.model_dump(exclude_unset=True)
    shared: dict[str, Any] = {"scenario": world.scenario.name, "sut": describe_planner(sut), "sut_args": sut_args or {}}
    shared |= {"method": method, "method_args": fixed, "steps": steps, "seed": seed}
    tuning, path = Tuning(settings=validated(Settings, shared, "Setting")), _vacant_file(out, overwrite)
    progress = path.with_name(_SUCCESSOR_NAME) if path.exists() else path  # an earlier result stays until the end
    console = plain_console()
    console.quiet = quiet

    def attempt(tried: dict[str, Any]) -> float:
        trial = Trial(method_args=fixed | tried, kinds=[], planner_steps=0)
        for each in range(seed, seed + plan.seeds):
            settings = tuning.settings.model_copy(update={"method_args": trial.method_args, "seed": each})
            with Campaign(Setup(world, sut, settings.sut_args), settings, shrink=False) as campaign:
                campaign.conduct()
            trial.kinds.append(campaign.meter.tally.kinds)
            trial.planner_steps += campaign.meter.tally.planner_steps
        tuning.trials.append(trial)
        with replacing(path if len(tuning.trials) == plan.trials else progress) as draft:
            draft.write_text(tuning.model_dump_json(indent=1), encoding="utf-8")
        console.print(f"Trial {len(tuning.trials)}: {trial.score:.1f} kinds with {_spelt(tried) or 'the defaults'}")
        return trial.score

    def suggest(trial: optuna.Trial, name: str, low: Any, high: Any) -> float:
        draw = trial.suggest_int if isinstance(low, int) else trial.suggest_float
        value = draw(name, low, high, log=0 < low <= high / _LOG_SCALE_FROM)
        return value if isinstance(low, int) else min(max(float(f"{value:.4g}"), low), high)

    attempt({})
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(plan.trials - 1):
        asked = study.ask()
        study.tell(asked, attempt({name: suggest(asked, name, *span) for name, span in spans.items()}))
    path.with_name(_SUCCESSOR_NAME).unlink(missing_ok=True)
    best, spent = tuning.best, sum(trial.planner_steps for trial in tuning.trials)
    console.print(f"Best: {best.score:.1f} kinds, against {tuning.trials[0].score:.1f} by default.", style="bold")
    console.print(f"  --method {method} {_spelt(best.method_args, '--method-arg ')}".rstrip(), soft_wrap=True)
    console.print(f"It took {spent:,} planner steps. The best of many is flattered: confirm it on other seeds.")
    return tuning


def _checked_spans(defaults: Strict, ranges: dict[str, tuple[float, float]], method: str) -> dict[str, tuple[Any, Any]]:
    """The ranges in the settings' own names and types."""
    if not ranges:
        known = ", ".join(type(defaults).model_fields) or "none"
        raise InputError(f"Say what to tune with --range KEY=[LOW,HIGH]. The settings of {method}: {known}.")
    low, high = (
        validated(type(defaults), {name: span[end] for name, span in ranges.items()}, f"--range for {method}")
        for end in (0, 1)
    )
    spans = {name: (getattr(low, name), getattr(high, name)) for name in sorted(low.model_fields_set)}
    for name, span in spans.items():
        if type(span[0]) not in (int, float) or span[0] >= span[1]:
            raise InputError(f"--range for {method}: {name} needs a number below another, not {list(span)}.")
        if name in defaults.model_fields_set:
            raise InputError(f"{name} is given both as --range and as --method-arg.")
    return spans


def _vacant_file(out: str | Path, overwrite: bool) -> Path:
    path = Path(out).expanduser() / TUNING_NAME
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Give --overwrite or another --out.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from None
    return path


def _spelt(arguments: dict[str, Any], prefix: str = "") -> str:
    return " ".join(f"{prefix}{name}={json.dumps(value)}" for name, value in arguments.items())
