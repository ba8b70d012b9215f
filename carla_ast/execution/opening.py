"""Choosing where a run's episodes are played."""

from carla_ast.execution.pool import Pool
from carla_ast.execution.runner import LocalRunner, Runner
from carla_ast.simulation.setup import Setup
from carla_ast.support.plugins import load_plugin
from carla_ast.sut.loading import needs_process, step_timeout
from carla_ast.sut.process import START_PATIENCE


def open_runner(setup: Setup, workers: int, ray: str | None = None) -> Runner:
    """With no workers a Python planner runs in this process, as does a class given as an object with one.

    A simulator that has a `runner` of its own, as CARLA has for its servers, ignores `workers`.
    """
    if own_runner := getattr(load_plugin("simulator", setup.simulator), "runner", None):
        return own_runner(setup)
    if ray:
        from carla_ast.execution.cluster import open_cluster

        return open_cluster(setup, max(workers, 1), ray)
    if workers == 0 or (workers == 1 and not needs_process(setup.sut)):
        return LocalRunner(setup)
    if workers == 1 and not isinstance(setup.sut, str):
        return LocalRunner(setup, timeout=START_PATIENCE * step_timeout(setup.sut_args))
    return Pool(setup.world, lambda: LocalRunner(setup, isolated=True), workers)
