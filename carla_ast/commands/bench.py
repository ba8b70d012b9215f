"""The benchmarks, by name."""

from importlib import import_module
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError

# The module of each. One named `planners` would hide the tests' own from the scripts beside it.
BENCHMARKS = {name: name for name in ("defects", "paper", "rules", "speed", "vehicles")} | {"planners": "planner_costs"}


def bench(name: str, *, out: str | Path | None = None, quick: bool = False, **options: Any) -> Any:
    """Run a benchmark, print its tables, and write its results to the folder `out` (runs/bench-NAME, unless given)."""
    if name not in BENCHMARKS:
        raise InputError(f"Unknown benchmark {name!r}. Known benchmarks: {', '.join(sorted(BENCHMARKS))}.")
    folder = Path(out or f"runs/bench-{name}{'-quick' * quick}").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    benchmark = getattr(import_module(f"carla_ast.benchmarks.{BENCHMARKS[name]}"), f"bench_{name}")
    return benchmark(folder, quick, **options)
