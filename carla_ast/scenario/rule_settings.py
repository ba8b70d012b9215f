"""The scenario's `rules` block: the figures that the rules share, and each rule's own settings by its name."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo

from carla_ast.errors import InputError
from carla_ast.state import GRAVITY
from carla_ast.support.plugins import known_names, load_plugin
from carla_ast.support.quantities import METRES, METRES_PER_S2, SECONDS
from carla_ast.support.strict import Strict, problems_in

_SWITCHES = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


class CarefulDriverSettings(Strict):
    """UN Regulation 157's careful and competent driver, as esmini and JRC-FSM implement it."""

    reaction_time: Annotated[float, SECONDS] = Field(1.15, ge=0, le=10)  # from the onset until it begins to brake
    # The first part of that, in which it holds its speed
    risk_time: Annotated[float, SECONDS] = Field(0.4, ge=0, le=10)
    coasting: Annotated[float, METRES_PER_S2] = Field(0.4, ge=0, le=5)  # its deceleration in the rest
    ramp_time: Annotated[float, SECONDS] = Field(0.6, gt=0, le=10)  # for its brake to go from nothing to full
    brake: Annotated[float, METRES_PER_S2.at_least(1.5)] = Field(0.774 * GRAVITY, ge=0.5, le=15)


class ReasonSettings(Strict):
    """What counts as a reason to brake or to wait."""

    berth: Annotated[float, METRES.up_to(10)] = Field(1.0, ge=0, le=20)  # on either side of the ego's corridor
    look_ahead: Annotated[float, SECONDS] = Field(5.0, ge=0, le=60)  # for someone who is heading there
    # Ahead, or as far as the two close in `look_ahead` if that is more
    range: Annotated[float, METRES.up_to(2000)] = Field(100.0, gt=0, le=1e4)
    crosswalk_end: Annotated[float, METRES] = Field(1.5, ge=0, le=20)  # within which someone waits to cross
    # Across the road: a bend that would take more is a reason to slow down
    cornering: Annotated[float, METRES_PER_S2.at_least(0.5)] = Field(1.5, gt=0, le=15)


SHARED: dict[str, type[BaseModel]] = {"careful_driver": CarefulDriverSettings, "reasons": ReasonSettings}


def _normalised(given: Any, info: ValidationInfo) -> Any:
    """Only what differs from the defaults is kept, so that two ways of writing the same block are equal."""
    if not isinstance(given, dict):
        return {} if given is None else given
    block, installed = {}, known_names("rule") if given else []
    for typed, settings in given.items():
        name = str(typed).strip().lower().replace("-", "_")
        if name in block:
            raise ValueError(f"{name} is given twice")
        if name not in SHARED and not isinstance(settings, dict):
            if (switch := _SWITCHES.get(str(settings).strip().lower())) is None:
                raise ValueError(f"{name}: expected on, off or the rule's settings, not {settings!r:.80}")
            settings = {"enabled": switch}
        if name in SHARED or name in installed:
            try:
                checked = settings_class(name).model_validate(settings, context=info.context)
            except ValidationError as error:
                raise ValueError(f"{name}: {'; '.join(problems_in(error))}") from None
            settings = checked.model_dump(exclude_defaults=True)
        block[name] = settings
    return {name: settings for name, settings in block.items() if settings}


# The settings of a rule that is not installed are kept as they are, so that a run which used it still opens.
RuleSettings = Annotated[dict[str, dict[str, Any]], BeforeValidator(_normalised)]


def settings_class(name: str) -> Any:
    return SHARED.get(name) or load_plugin("rule", name)


def spelt_out(block: RuleSettings) -> dict[str, dict[str, Any]]:
    """With every default, of the shared figures and of each installed rule."""
    names = (*SHARED, *known_names("rule"))
    return block | {name: settings_class(name)(**block.get(name, {})).model_dump(mode="json") for name in names}


def refuse_unknown_rules(block: RuleSettings, place: str) -> None:
    known = [*SHARED, *known_names("rule")] if block else []
    for name in block.keys() - known:
        raise InputError(f"{place}: rules: no rule {name!r} is installed. The block takes: {', '.join(known)}.")


def turned_off(block: RuleSettings, names: Iterable[str]) -> RuleSettings:
    return block | {name: block.get(name, {}) | {"enabled": False} for name in names}
