"""The benchmarks, by name."""

from importlib import import_module
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError
from carla_ast.reporting.terminal import print_what_was_kept
from carla_ast.storage.result_folder import ResultFolder, ResultKind

# The module of each. One named `planners` would hide the tests' own from the scripts beside it.
BENCHMARKS = {name: name for name in ("defects", "paper", "rules", "speed", "vehicles")} | {
    "bugs": "bugs.benchmark",
    "planners": "planner_costs",
}


def bench(name: str, *, out: str | Path | None = None, quick: bool = False, **options: Any) -> Any:
    """Run a benchmark, print its tables, and write its results to the folder `out` (runs/bench-NAME, unless given)."""
    if name not in BENCHMARKS:
        raise InputError(f"Unknown benchmark {name!r}. Known benchmarks: {', '.join(sorted(BENCHMARKS))}.")
    module = import_module(f"carla_ast.benchmarks.{BENCHMARKS[name]}")
    # The default folder is ours alone, so its files are known without a manifest.
    kind = ResultKind(f"{name}-benchmark", module.FILES, lambda _: () if out else module.FILES)
    with ResultFolder(out or f"runs/bench-{name}{'-quick' * quick}", kind) as folder:
        folder.begin(overwrite=True)
        results = getattr(module, f"bench_{name}")(folder, quick, **options)
        folder.finish()
    print_what_was_kept(folder)
    return results
