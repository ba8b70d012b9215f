"""The rows of the paper's tables: what we run for each, and what Wen et al. published."""

from typing import Any, NamedTuple

from .measuring import PaperSearch

PLANNERS = {"idm": "IDM", "idm_conservative": "Conservative IDM", "fvdm": "FVDM"}
PAPER_EPISODES = 600
THREE_STAGES, SERIES_DRL = "Three stages", "Series DRL"
PUBLISHED_CONVERGENCE = {THREE_STAGES: 300, SERIES_DRL: 720}  # episodes, about

Published = tuple[float, float, float, float]  # CR %, RSS_Prop %, PTD m, jerk

_METHODS: dict[str, tuple[str, tuple[Published, ...]]] = {  # against each of PLANNERS
    "Grid search": ("grid", ((88, 0.10, 11.12, 1.98), (89, 0.12, 20.71, 1.49), (88, 3.15, 48.95, 2.39))),
    "LC": ("learning_to_collide", ((70, 3.68, 43.84, 2.94), (39, 9.63, 84.75, 2.21), (42, 14.30, 34.38, 2.84))),
    "Basic DRL": ("basic_drl", ((50, 0.62, 63.11, 2.75), (50, 5.50, 74.64, 2.43), (65, 13.01, 65.73, 2.75))),
    SERIES_DRL: ("series_drl", ((53, 5.38, 49.91, 3.27), (53, 7.12, 61.64, 2.54), (44, 14.68, 34.70, 2.55))),
    THREE_STAGES: ("paper", ((89, 6.21, 123.17, 3.06), (95, 13.81, 152.37, 2.47), (84, 11.77, 108.50, 3.02))),
    "Our default search": ("guided", ()),
}
_MODELS: dict[str, tuple[Published, Published]] = {  # alone, and as the teacher
    "DeepSeek-V3": ((84, 4.47, 72.45, 3.10), (89, 6.21, 123.17, 3.06)),
    "GLM-4.5": ((39, 10.66, 46.52, 3.02), (88, 3.10, 105.95, 2.88)),
    "Kimi-K2": ((41, 8.38, 41.30, 2.89), (84, 3.64, 88.82, 2.96)),
    "Qwen3-30B": ((59, 6.98, 50.75, 3.03), (86, 3.22, 89.12, 3.00)),
}


class Row(NamedTuple):
    label: str
    case: PaperSearch | None  # None where we only quote the paper
    published: Published | None = None


def three_stages(**arguments: Any) -> PaperSearch:
    return PaperSearch("paper", tuple(({"episodes": PAPER_EPISODES} | arguments).items()))


def method_rows(planner: str) -> list[Row]:
    column = list(PLANNERS).index(planner)
    return [
        Row(
            label,
            (three_stages() if method == "paper" else PaperSearch(method))._replace(sut=planner),
            *figures[column:][:1],
        )
        for label, (method, figures) in _METHODS.items()
    ]


def llm_rows(model: str | None, url: str | None) -> list[Row]:
    """The rows that a model of the user's fills."""
    if not model:
        return []
    alone = PaperSearch("llm", (("model", model), ("url", url), ("demonstrations", 0)))
    return [Row(f"{model} alone", alone), Row(f"{model} as teacher", three_stages(model=model, url=url))]


def tables(model: str | None, url: str | None) -> dict[str, list[Row]]:
    whole = _METHODS[THREE_STAGES][1][0]
    quoted = [
        Row(f"{name} {role}", None, figures)
        for name, both in _MODELS.items()
        for role, figures in zip(("alone", "as teacher"), both, strict=True)
    ]
    return {
        **{f"Methods against {name}": method_rows(planner) for planner, name in PLANNERS.items()},
        "Teachers, against IDM": [*quoted, *llm_rows(model, url), Row("Scripted trees as teacher", three_stages())],
        "Ablations, against IDM": [
            Row(THREE_STAGES, three_stages(), whole),
            Row("No cloning", three_stages(cloning=False), (39, 7.13, 59.20, 2.92)),
            Row("No sorting", three_stages(sorting=False), (86, 5.44, 101.68, 3.05)),
            Row("No self-imitation", three_stages(episodes=0)),
            *(Row(f"{count} demonstrations", three_stages(demonstrations=count)) for count in (0, 10, 20, 40, 50)),
        ],
        "Variants, against IDM": [
            Row("Six lanes", three_stages()._replace(scenario="six_lanes")),
            Row("Shifted crosswalk", three_stages()._replace(scenario="shifted_crosswalk")),
            Row("Observation noise of 0.3", three_stages()._replace(observation_noise=0.3)),
        ],
    }
