"""What the benchmarks share: data, side-by-side timing, and printing."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from alstab.arrays import Array
from alstab.cli.output import print_stream
from alstab.data.dataset import Dataset
from alstab.data.suites import load_suite
from alstab.studies.problem import Problem

_REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "uci"
_SECONDS_BETWEEN_SAMPLES = 0.2


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument(
        "--from", dest="folder", type=Path, default=_REFERENCE_DATA, help="the suites' files"
    )
    return made


def paper_dataset(name: str, folder: Path, suite: str = "dwyer-holte") -> Dataset:
    return load_suite(suite, folder, [name])[0].dataset


def whole_problem(dataset: Dataset) -> Problem:
    return Problem.of(dataset, *dataset.complete_cases())


def for_scikit_learn(problem: Problem, *, one_hot: bool = True) -> Array:
    """Single precision, as its trees want it, so that it pays for no conversion."""
    columns = []
    for cells, position in zip(problem.cells.T, problem.attributes, strict=True):
        values = problem.dataset.attributes[position].values
        if one_hot and values is not None and len(values) > 2:
            columns += [cells == code for code in range(len(values))]
        else:
            columns.append(cells)
    return np.column_stack(columns).astype(np.float32)


def side_by_side(rivals: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each one's least CPU time. They take turns, so that a busy spell hits them alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for own, rival in zip(times, rivals, strict=True):
            started = time.process_time()
            rival()
            own.append(time.process_time() - started)
    return [min(own) for own in times]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak, summed over the process and its workers


def alstab(*arguments: object, env: dict[str, str] | None = None) -> Usage:
    """Run the command as a whole process."""
    command = [sys.executable, "-m", "alstab", *map(str, arguments)]
    before, started, peak = psutil.Process().cpu_times(), time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env)
    with ThreadPoolExecutor(1) as waiter:
        ended = waiter.submit(process.communicate)
        while not wait([ended], _SECONDS_BETWEEN_SAMPLES).done:
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in family))
    seconds, after = time.perf_counter() - started, psutil.Process().cpu_times()
    if process.returncode:
        sys.exit(ended.result()[1].decode())
    return Usage(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e6)


def cpu_seconds(python: str, folder: Path, *arguments: object) -> float:
    """Runs away from any checkout, which would take the place of that Python's own alstab."""
    before = sum(psutil.Process().cpu_times()[2:4])
    done = subprocess.run(
        [python, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return float(sum(psutil.Process().cpu_times()[2:4]) - before)


def median_seconds(*arguments: object, repeats: int = 5) -> float:
    return statistics.median(alstab(*arguments).seconds for _ in range(repeats))


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rounded = ([float(f"{v:.3g}") if isinstance(v, float) else v for v in row] for row in rows)
    print_stream(header, list(rounded), "markdown")
    print()


def show_mean(what: str, ratios: Iterable[float]) -> None:
    print(f"Geometric mean, {what}: {statistics.geometric_mean(ratios):.1f}x")
