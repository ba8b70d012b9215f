"""Search a method's settings with Optuna."""

import json
import statistics
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from carla_ast.errors import InputError
from carla_ast.reporting.terminal import plain_console, print_what_was_kept
from carla_ast.results.summary import Settings, StoredSettings
from carla_ast.scenario.files import ScenarioSpec, load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.storage.result_folder import ResultFolder, ResultKind
from carla_ast.support.plugins import load_plugin
from carla_ast.support.secrets import apart_from_secrets, conceal, references_in, resolve
from carla_ast.support.strict import Strict, validated
from carla_ast.sut.specs import PlannerSpec, describe_planner

TUNING_NAME = "tuning.json"
_LOG_SCALE_FROM = 30  # times from low to high
_RANDOM_TRIALS = 5  # before Optuna's model takes over


class Trial(BaseModel):
    method_args: Annotated[dict[str, Any], AfterValidator(conceal)]
    kinds: list[int]  # by seed
    planner_steps: int

    @property
    def score(self) -> float:
        return statistics.fmean(self.kinds)


class Tuning(BaseModel):
    settings: StoredSettings  # what every trial shares
    trials: list[Trial] = []  # the first has the method's defaults

    @property
    def best(self) -> Trial:
        return max(self.trials, key=lambda trial: trial.score)


def _read_tuning(folder: Path) -> Tuning | None:
    try:
        return Tuning.model_validate_json((folder / TUNING_NAME).read_bytes())
    except (OSError, ValueError):
        return None


_TUNING = ResultKind("tuning", (TUNING_NAME,), lambda at: [TUNING_NAME] if _read_tuning(at) else [], lists_itself=True)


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
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Tuning:
    """Find the settings with which `method` finds the most kinds. It calls the planner up to trials x seeds x steps
    times. `ranges` replaces the method's own; `method_args` are held fixed. Each trial is saved as it ends, and with
    `resume` the same call goes on after the last."""
    if resume and overwrite:
        raise InputError("Give --resume or --overwrite, not both.")
    if not find_spec("optuna"):
        raise InputError("tune needs a library: pip install optuna")
    import optuna

    world, chosen, fixed = World(load_scenario(scenario)), load_plugin("method", method), dict(method_args or {})
    defaults = validated(chosen, resolve(fixed), f"--method-arg for {method}")
    own = {name: span for name, span in getattr(chosen, "ranges", {}).items() if name not in defaults.model_fields_set}
    plan = validated(_TuningPlan, {"trials": trials, "seeds": seeds, "ranges": ranges or own}, "Setting")
    spans = _checked_spans(defaults, plan.ranges, method)
    fixed = fixed if references_in(fixed) else defaults.model_dump(exclude_unset=True)
    shared: dict[str, Any] = {"scenario": world.scenario.name, "sut": describe_planner(sut), "sut_args": sut_args or {}}
    shared |= {"method": method, "method_args": fixed, "steps": steps, "seed": seed}
    given = validated(Settings, shared, "Setting")
    tuning = Tuning(settings=given)
    console = plain_console()
    console.quiet = quiet

    def play(tried: dict[str, Any]) -> Trial:
        trial = Trial(method_args=fixed | tried, kinds=[], planner_steps=0)
        for each in range(seed, seed + plan.seeds):
            settings = given.model_copy(update={"method_args": fixed | tried, "seed": each})
            with Campaign(Setup(world, sut, settings.sut_args), settings, explain=False) as campaign:
                campaign.conduct()
            trial.kinds.append(campaign.meter.tally.kinds)
            trial.planner_steps += campaign.meter.tally.planner_steps
        return trial

    def attempt(tried: dict[str, Any]) -> float:
        trial = stored.pop(0) if stored else play(tried)
        if len(trial.kinds) != plan.seeds or any(trial.method_args.get(name) != tried[name] for name in tried):
            raise InputError(f"--resume keeps the --seeds and --range of the tuning in {folder.working.path}.")
        tuning.trials.append(trial)
        if not stored:
            with folder.saving() as draft:
                (draft / TUNING_NAME).write_text(tuning.model_dump_json(indent=1), encoding="utf-8")
        console.print(f"Trial {len(tuning.trials)}: {trial.score:.1f} kinds with {_spelt(tried) or 'the defaults'}")
        return trial.score

    def suggest(trial: optuna.Trial, name: str, low: Any, high: Any) -> float:
        draw = trial.suggest_int if isinstance(low, int) else trial.suggest_float
        value = draw(name, low, high, log=0 < low <= high / _LOG_SCALE_FROM)
        return value if isinstance(low, int) else min(max(float(f"{value:.4g}"), low), high)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    with ResultFolder(out, _TUNING) as folder:
        stored = _trials_to_resume(folder, given, plan.trials) if resume else []
        if not resume:
            folder.begin(overwrite, "--resume, --overwrite")
        attempt({})
        for _ in range(plan.trials - 1):
            asked = study.ask()
            study.tell(asked, attempt({name: suggest(asked, name, *span) for name, span in spans.items()}))
        folder.finish()
    if not quiet:
        print_what_was_kept(folder)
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


def _trials_to_resume(folder: ResultFolder, settings: Settings, trials: int) -> list[Trial]:
    if (folder.successor / TUNING_NAME).exists():
        folder.go_on_in_successor()
    place = folder.working.path
    if not (earlier := _read_tuning(place)):
        raise InputError(f"{place} holds no tuning to resume. Start without --resume.")
    was, now = (apart_from_secrets(each.model_dump(mode="json")) for each in (earlier.settings, settings))
    if differing := [name for name in now if was[name] != now[name]]:
        raise InputError(f"--resume needs the options that the tuning in {place} had, but {differing[0]} differs.")
    if len(earlier.trials) > trials:
        raise InputError(f"--trials is the total, and the tuning in {place} already has {len(earlier.trials)}.")
    return earlier.trials


def _spelt(arguments: dict[str, Any], prefix: str = "") -> str:
    return " ".join(f"{prefix}{name}={json.dumps(value)}" for name, value in arguments.items())
