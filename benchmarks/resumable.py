"""A benchmark's searches, side by side, each saved so that the benchmark can resume."""

import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path

from pydantic import BaseModel
from rich.progress import track

from carla_ast.reporting.terminal import plain_console
from carla_ast.support.atomic import replacing


def score_all[Search, Score: BaseModel](
    score: Callable[[Search], Score], model: type[Score], paths: Mapping[Search, Path], processes: int
) -> dict[Search, Score]:
    """The score of each search. One whose file exists is not run again."""
    waiting = [search for search, path in paths.items() if not path.exists()]
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, spawning) if processes > 1 else ThreadPoolExecutor(1)
    try:
        futures = [pool.submit(_save, score, search, paths[search]) for search in waiting]
        for future in track(as_completed(futures), "searching", len(futures), console=plain_console(stderr=True)):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return {search: model.model_validate_json(path.read_bytes()) for search, path in paths.items()}


def _save[Search, Score: BaseModel](score: Callable[[Search], Score], search: Search, path: Path) -> None:
    text = score(search).model_dump_json()
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
