"""The paper's four metrics, and ours, on the test starts."""

import numpy as np

from carla_ast.entries import Verdict
from carla_ast.metrics.diversity import DiversePaths, struck_path
from carla_ast.metrics.episode_metrics import mean_jerk, rss_improper
from carla_ast.results.summary import Evaluation
from carla_ast.search.meter import Meter
from carla_ast.search.method import Strategy
from carla_ast.support.noise import draw_seeds


def evaluate(meter: Meter, strategy: Strategy, seed: int) -> Evaluation | None:
    """On as many of the test starts as the budget covers; None if it covers none."""
    world = meter.world
    starts = world.test_starts(seed)
    results = meter.run(strategy.trials(world, starts, draw_seeds(np.random.default_rng([seed, 3]), len(starts))))
    episodes, verdicts = results.episodes, results.judgements["verdict"]
    if not episodes.size:
        return None
    paths = DiversePaths()
    for row in np.flatnonzero(episodes.struck).tolist():
        paths.add(struck_path(episodes, row))
    return Evaluation(
        episodes=episodes.size,
        avoidable_rate=np.mean(verdicts == Verdict.AVOIDABLE),
        kinds=len(set(results.judgements["kind"][verdicts == Verdict.AVOIDABLE])),
        collision_rate=np.mean(verdicts != Verdict.NONE),
        rss_improper=np.average(rss_improper(episodes), weights=np.maximum(episodes.steps, 1)),
        path_diversity=paths.mean_distance(),
        jerk=mean_jerk(world, episodes).mean(),
    )
