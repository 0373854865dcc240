"""Shows a run's size, progress and time left, on stderr."""

import time
from collections import defaultdict
from datetime import timedelta

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from alstab.kinds import KINDS
from alstab.terminal import LIVE_DISPLAY, say, stderr
from alstab.text import counted, printable
from alstab.worker.planning import SplitPlan, StudyPlan
from alstab.worker.running import Listener
from alstab.worker.tasks import Task

_SECONDS_BETWEEN_LINES = 15


class ProgressListener(Listener):
    """Reports a run's progress: with a bar on a terminal, or a line now and then in a log."""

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
        self._bar_id = self._bar.add_task("starting", total=1)
        self._word = "run"
        self._count = self._done_count = 0
        self._cost = self._done_cost = 0.0
        self._started = self._last_line = time.monotonic()

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
            LIVE_DISPLAY.release()
        if error[0] is KeyboardInterrupt and self._done_count:
            self.tell("Interrupted. What has finished is kept: run again to go on.")

    def tell(self, message: str) -> None:
        say(message)

    def planned(self, plan: StudyPlan) -> None:
        parts = [part for part in plan.parts if part.task_count]
        self._count = sum(part.task_count for part in parts)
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
            self.tell(f"The study {plan.study.name!r} needs {self._describe_work(parts, where)}.")
        for name, its_parts in by_dataset.items() if self._dry_run else ():
            share = sum(part.cost for part in its_parts) / self._cost
            self.tell(f"  {name}: {self._describe_work(its_parts)}, {share:.0%} of the time")
        super().planned(plan)
        if (
            parts
            and not self._dry_run
            and stderr.is_terminal
            and LIVE_DISPLAY.acquire(blocking=False)
        ):
            self._bar.start()

    def _describe_work(self, parts: list[SplitPlan], where: str = "") -> str:
        trees = sum(part.trees for part in parts)
        runs = counted(sum(part.task_count for part in parts), self._word)
        return runs + where + (f", with {counted(trees, 'tree')} to grow" if trees else "")

    def advanced(self, task: Task) -> None:
        now = time.monotonic()
        if self._done_count == 0:  # compiling and starting workers say nothing of the pace
            self._started = self._last_line = now
        self._done_count += 1
        self._done_cost += task.cost
        share = min(self._done_cost / self._cost, 1)
        status = f"{self._done_count:,} of {counted(self._count, self._word)}"
        if self._done_count == self._count:
            status += ", storing"
        elif now - self._started > 2:
            seconds_left = (now - self._started) * (1 - share) / share
            status += f", about {timedelta(seconds=round(seconds_left))} left"
        if task.context.dataset:
            status += f" ({printable(task.context.dataset.name)})"
        self._bar.update(self._bar_id, completed=share, description=status)
        if not stderr.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.tell(f"{share:.0%}: {status}")


def listener(progress: bool, dry_run: bool = False) -> Listener:
    """Return a listener that shows progress if asked to, and otherwise only warns."""
    return ProgressListener(dry_run) if progress else Listener()
