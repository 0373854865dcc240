"""Shows a run's size, progress and time left, on stderr."""

import time
from collections import defaultdict
from datetime import timedelta

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from alstab.kinds import KINDS
from alstab.terminal import BAR, say, stderr
from alstab.text import counted, printable
from alstab.worker.planning import DatasetPlan, Plan
from alstab.worker.running import Listener
from alstab.worker.units import Unit

_SECONDS_BETWEEN_LINES = 15


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Display(Listener):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=stderr,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("starting", total=1)
        self._word = "run"
        self._units = self._done_units = 0
        self._cost = self._done_cost = 0.0
        self._started = self._last_line = time.monotonic()

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
            BAR.release()
        if error[0] is KeyboardInterrupt and self._done_units:
            self.tell("Interrupted. What has finished is kept: run again to go on.")

    def tell(self, message: str) -> None:
        say(message)

    def planned(self, plan: Plan) -> None:
        parts = [part for part in plan.parts if part.units]
        self._units = sum(part.units for part in parts)
        self._cost = sum(part.cost for part in parts)
        self._word = KINDS[plan.study.kind].run_word
        by_dataset = defaultdict(list)
        for part in parts:
            if part.dataset:
                by_dataset[part.dataset.name].append(part)
        if not parts:
            self.tell(f"The study {plan.study.name!r} has nothing missing.")
        else:
            where = f" on {counted(len(by_dataset), 'dataset')}" if by_dataset else ""
            self.tell(f"The study {plan.study.name!r} needs {self._size(parts, where)}.")
        for name, own in by_dataset.items() if self._dry_run else ():
            share = sum(part.cost for part in own) / self._cost
            self.tell(f"  {name}: {self._size(own)}, {share:.0%} of the time")
        super().planned(plan)
        if parts and not self._dry_run and stderr.is_terminal and BAR.acquire(blocking=False):
            self._bar.start()

    def _size(self, parts: list[DatasetPlan], where: str = "") -> str:
        trees = sum(part.trees for part in parts)
        runs = counted(sum(part.units for part in parts), self._word)
        return runs + where + (f", with {counted(trees, 'tree')} to grow" if trees else "")

    def advanced(self, unit: Unit) -> None:
        now = time.monotonic()
        if self._done_units == 0:  # compiling and starting workers say nothing of the pace
            self._started = self._last_line = now
        self._done_units += 1
        self._done_cost += unit.cost
        share = min(self._done_cost / self._cost, 1)
        status = f"{self._done_units:,} of {counted(self._units, self._word)}"
        if self._done_units == self._units:
            status += ", storing"
        elif now - self._started > 2:
            status += f", about {_clock((now - self._started) * (1 - share) / share)} left"
        if unit.job.dataset:
            status += f" ({printable(unit.job.dataset.name)})"
        self._bar.update(self._task, completed=share, description=status)
        if not stderr.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.tell(f"{share:.0%}: {status}")


def listener(progress: bool, dry_run: bool = False) -> Listener:
    return Display(dry_run) if progress else Listener()
