"""The options of `import trees`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from alstab.data.options import Reading, checked_name
from alstab.flags import Flag

_UNDER_HELP = (
    "In a study of `run`: the sampler, perturbation or learner that they were grown under."
)


@dataclass(frozen=True, kw_only=True)
class TreeImport:
    dataset: Annotated[str, Flag("--dataset", "NAME", "The stored dataset to measure them on.")]
    method: Annotated[str, Flag("--method", "NAME", "What to call them.")] = "imported"
    study: Annotated[str, Flag("--study", "NAME", "The study that they join.")] = "trees"
    under: Annotated[str | None, Flag("--under", "NAME", _UNDER_HELP)] = None
    manifest: Annotated[
        Any,
        Flag("--manifest", "FILE", "A table of file, run and iteration, in place of files.", Path),
    ] = None
    encoding: Annotated[str | None, Flag("--encoding", "NAME", "Of the files, such as cp1251.")] = (
        None
    )
    replace: Annotated[bool, Flag("--replace", "", "Replace that method's trees.")] = False

    def __post_init__(self) -> None:
        Reading(encoding=self.encoding)  # which checks it
        for name in ("dataset", "method", "study"):
            object.__setattr__(self, name, checked_name(f"--{name}", getattr(self, name)))
