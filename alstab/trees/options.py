"""C4.5's options. They are apart from the kernels, so that they can be checked without Numba."""

from dataclasses import dataclass

from alstab import checks

_CRITERIA = ("entropy", "dkm")


@dataclass(frozen=True)
class TreeOptions:
    """The options of `C45Classifier`, whose docstring describes them."""

    criterion: str = "entropy"
    gain_ratio: bool | None = None
    min_cases: int = 2
    confidence: float = 0.25
    prune: bool = True
    dkm_penalty: float = 1.0

    def __post_init__(self) -> None:
        checks.choice("criterion", self.criterion, _CRITERIA)
        checks.choice("gain_ratio", self.gain_ratio, (None, True, False))
        checks.whole("min_cases", self.min_cases, 1)
        checks.number("confidence", self.confidence, above=0, at_most=1)
        checks.choice("prune", self.prune, (True, False))
        checks.number("dkm_penalty", self.dkm_penalty, at_least=0)
