"""When a planner's faults end the run."""

from carla_ast.errors import PlannerError
from carla_ast.search.runner import Played


class FaultWatch:
    def check(self, played: Played, first_episode: int) -> None:
        """Called with each chunk once it has been kept."""
        for row, text in sorted(played.faults.items()):
            time = played.episodes.times[row, played.episodes.steps[row]]
            raise PlannerError(f"The planner failed in episode {first_episode + row}, at {time:.2f} s:\n{text}")
