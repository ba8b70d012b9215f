"""Stored episodes as the two Parquet tables, and back. Nothing is rounded, so an episode replays exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from carla_ast.entries import JUDGEMENT, NO_KIND, Entry, Verdict, Violation
from carla_ast.episodes import Ending, Episodes
from carla_ast.metrics.episode_metrics import measure
from carla_ast.scenario.world import World
from carla_ast.state import COLUMN_NAMES, Array

_EVIDENCE = (JUDGEMENT.names or ())[2:]
_COMMANDS = ("command_0", "command_1")
_COUNTS = {"seed": "seeds", "horizon": "horizons", "steps": "steps", "planner_steps": "calls", "struck": "struck"}
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_VIOLATIONS = pa.list_(pa.struct({name: _ARROW_TYPES[kind] for name, kind in Violation.__annotations__.items()}))


def joined_records(world: World, entries: Sequence[Entry]) -> Episodes:
    return Episodes.join([entry.record for entry in entries] or [Episodes.blank(0, 1, world.actors)])


def to_tables(world: World, entries: Sequence[Entry]) -> tuple[pa.Table, pa.Table]:
    """The episodes table and the frames table."""
    records = joined_records(world, entries)
    numbers = np.array([entry.episode for entry in entries], dtype=np.int64)
    judgements = np.array([entry.judgement for entry in entries], dtype=JUDGEMENT)
    floats = pa.list_(pa.float64())
    episodes = {
        "episode": numbers,
        "verdict": pa.array([entry.verdict.label for entry in entries], pa.string()),
        "kind": pa.array(judgements["kind"].copy(), mask=judgements["kind"] == NO_KIND),
        **{name: pa.array(judgements[name].copy(), from_pandas=True) for name in _EVIDENCE},
        **measure(world, records),
        "ending": pa.array([Ending(ending).name.lower() for ending in records.endings], pa.string()),
        **{column: getattr(records, field) for column, field in _COUNTS.items()},
        "start": pa.array([start.ravel() for start in records.starts], floats),
        "adversary": pa.array([entry.adversary for entry in entries], pa.string()),
        "parameters": pa.array([entry.parameters.ravel() for entry in entries], floats),
        "parameters_shape": pa.array([entry.parameters.shape for entry in entries], pa.list_(pa.int64())),
        "violations": pa.array([[one._asdict() for one in entry.violations] for entry in entries], _VIOLATIONS),
        "fault": pa.array([entry.fault for entry in entries], pa.string()),
    }
    filled = records.filled()
    values = np.concatenate([records.states[filled], records.commands[filled]], axis=-1)
    frames = {
        "episode": np.repeat(numbers, (records.steps + 1) * world.actors),
        "time": np.repeat(records.times[filled], world.actors),
        "actor": np.tile(np.arange(world.actors), len(values)),
        **{name: values[..., column].ravel() for column, name in enumerate(COLUMN_NAMES + _COMMANDS)},
    }
    return pa.table(episodes), pa.table(frames)


def from_tables(world: World, episodes: Sequence[dict[str, Any]], frames: pa.Table) -> list[Entry]:
    """`episodes` are rows. Raises KeyError, TypeError or ValueError where the tables do not fit together."""

    def by_frame(names: Sequence[str]) -> Array:
        return np.column_stack([frames[name].to_numpy() for name in names]).reshape(-1, world.actors, len(names))

    states, commands = by_frame(COLUMN_NAMES), by_frame(_COMMANDS)
    owners, times = by_frame(["episode"])[:, 0, 0], by_frame(["time"])[:, 0, 0]
    entries = []
    for row in episodes:
        own = slice(*np.searchsorted(owners, [row["episode"], row["episode"] + 1]))
        if own.stop - own.start != row["steps"] + 1:
            raise ValueError(f"episode {row['episode']} has {own.stop - own.start} of its {row['steps'] + 1} frames")
        record = Episodes(
            starts=np.reshape(row["start"], (1, world.actors, 4)),
            states=states[None, own].copy(),
            times=times[None, own].copy(),
            commands=commands[None, own].copy(),
            endings=np.array([Ending[row["ending"].upper()]]),
            **{field: np.array([row[column]]) for column, field in _COUNTS.items()},
        )
        kind = NO_KIND if row["kind"] is None else row["kind"]
        evidence = (np.nan if row[name] is None else row[name] for name in _EVIDENCE)
        judgement = np.array([(Verdict[row["verdict"].upper()], kind, *evidence)], JUDGEMENT)[0]
        parameters = np.reshape(row["parameters"], row["parameters_shape"])
        violations = tuple(Violation(**fields) for fields in row["violations"])
        entries.append(Entry(row["episode"], record, judgement, row["adversary"], parameters, row["fault"], violations))
    return entries
