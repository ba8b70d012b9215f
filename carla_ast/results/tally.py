"""What has been counted of a run's episodes."""

from pydantic import BaseModel


class Tally(BaseModel):
    planner_steps: int = 0
    seconds: float = 0.0
    episodes: int = 0
    scenes: int = 0  # staged, to look for causes and test them; they are not among the episodes
    scene_faults: int = 0  # those in which the planner crashed, hung or answered nonsense
    scene_steps: int = 0  # of the planner steps
    engaged: int | None = 0  # episodes in which an adversary came near the ego's way; None for some, uncounted
    exhaustive: bool = False  # the scenario was played as written, and has only the one episode
    violations: dict[str, int] = {}  # for each rule that was in force, the episodes that broke it
    collisions: int = 0
    verdicts: dict[str, int] = {}  # of the collisions
    planner_faults: int = 0
    reruns: int = 0  # episodes that were played again, and then finished, after a planner or worker was lost
    kinds: int = 0
    discoveries: list[int] = []  # planner steps spent when each new kind was found
