"""Keeping the failures of two versions of a planner out of one run."""

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.episodes import Episodes
from carla_ast.errors import InputError
from carla_ast.search.meter import Meter
from carla_ast.state import EGO

_SAMPLE = 6  # stored failures


def refuse_changed_planner(meter: Meter) -> None:
    """It has changed if it answers stored failures differently, yet alike twice. A random planner cannot be told."""
    failures = [entry for entry in meter.archive.entries() if entry.violations and not entry.fault]
    if not failures or not meter.runner.deterministic:
        return
    stored = Episodes.join([entry.record for entry in failures[:: -(-len(failures) // _SAMPLE)]])
    replayed = meter.run(replay_trials(meter.world, stored)).episodes
    if not _drives_alike(stored, replayed) and _drives_alike(
        replayed, meter.run(replay_trials(meter.world, stored)).episodes
    ):
        raise InputError(
            "The planner has changed since this run, so it cannot be resumed. "
            "`carla-ast check` tries the stored failures on the new version; or search afresh with another --out."
        )


def _drives_alike(first: Episodes, second: Episodes) -> bool:
    """In the episodes that both have, for as long as both last."""
    for row in range(min(first.size, second.size)):
        steps = min(first.steps[row], second.steps[row])
        if not np.allclose(first.commands[row, :steps, EGO], second.commands[row, :steps, EGO], atol=1e-4):
            return False
    return True
