"""A planner's faults, told at the end of a run."""

from carla_ast.errors import PlannerError
from carla_ast.reporting.wording import command
from carla_ast.storage.run_folder import Run

_MOST_SHOWN = 3


def raise_faults(run: Run) -> None:
    """End a finished run with the planner's own error, if it had any."""
    count, faults = run.summary.planner_faults, run.summary.faults
    if not faults:
        return
    parts = [f"The planner failed in {count:,} episode{'s' * (count != 1)}. The run went on to its end."]
    for fault in faults[:_MOST_SHOWN]:
        example = run.entries[fault.example]
        parts.append(
            f"It failed in episode {example.episode}, at {example.record.times[0, -1]:.2f} s:\n{example.fault}\n"
            f"To see it again: {command('replay', run.folder, '--episode', example.episode)}"
        )
    if len(faults) > _MOST_SHOWN:
        parts.append(f"summary.json lists {len(faults) - _MOST_SHOWN} more ways in which it failed.")
    raise PlannerError("\n\n".join(parts))
