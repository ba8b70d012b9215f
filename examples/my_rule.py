"""A rule of one's own. Register it in your package as the entry point `launch` in the group `carla_ast.rules`."""

from collections.abc import Sequence

import numpy as np

from carla_ast import Episodes, Rule, Violation, World, blank_assessments
from carla_ast.state import ACCELERATION, EGO


class Launch(Rule):
    most: float = 1.8  # m/s². A scenario can set it: `rules: {launch: {most: 3}}`

    def assess(self, world: World, episodes: Episodes, judgements: np.ndarray) -> np.ndarray:
        accelerations = np.where(episodes.filled(), episodes.states[:, :, EGO, ACCELERATION], 0.0)
        result = blank_assessments(episodes.size)
        result["value"] = accelerations.max(axis=1)
        result["margin"] = result["value"] - self.most  # above 0 it is broken, and below 0 the search climbs it
        result["onset"] = result["end"] = episodes.times[np.arange(episodes.size), accelerations.argmax(axis=1)]
        return result

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        return f"Accelerated at up to {max(violation.value for violation in violations):.1f} m/s²."
