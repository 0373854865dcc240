"""Datasets that need no network: scikit-learn's bundled ones, and those that can be generated."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Attribute, Dataset

# RandomState, unlike Generator, promises the same stream in every release of numpy.
_SEED = 0
_AFTER_CART = "generated, after Breiman, Friedman, Olshen and Stone (1984)"
# The lit segments of each digit: top, upper left, upper right, middle, lower left and right, foot.
_DIGIT_SEGMENTS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"


def load_builtin(name: str) -> Dataset:
    """Return the dataset with one of the BUILTIN_NAMES. A generated one never changes."""
    return replace(_GENERATORS[name](), name=name)


def _dataset(
    attributes: list[Attribute], cells: Array, classes: Sequence[object], labels: Array, source: str
) -> Dataset:
    cells, labels = np.asarray(cells, np.float64), np.asarray(labels, np.int32)
    names = tuple(map(str, classes))
    return Dataset("", tuple(attributes), cells, "class", names, labels, source=source)


def _numbered_attributes(count: int) -> list[Attribute]:
    return [Attribute(f"x{number}") for number in range(1, count + 1)]


def _from_sklearn(loader: str, positive: tuple[str, ...] = ()) -> Dataset:
    from sklearn import datasets

    bunch = getattr(datasets, loader)()
    attributes = [Attribute(str(name)) for name in bunch.feature_names]
    source = f"UCI Machine Learning Repository, by way of scikit-learn's {loader}"
    dataset = _dataset(attributes, bunch.data, bunch.target_names, bunch.target, source)
    return replace(dataset, positive=positive)


def _tic_tac_toe() -> Dataset:
    """List every board on which a game can end, x moving first. "positive" means that x won."""

    def has_won(board: str, player: str) -> bool:
        rows, columns = (board[:3], board[3:6], board[6:]), (board[::3], board[1::3], board[2::3])
        return player * 3 in (*rows, *columns, board[::4], board[2:7:2])

    boards, endings = {"b" * 9}, set()
    for player in "xoxoxoxox":
        boards = {
            board[:square] + player + board[square + 1 :]
            for board in boards
            for square in range(9)
            if board[square] == "b"
        }
        endings |= {board for board in boards if has_won(board, player) or "b" not in board}
        boards -= endings
    # UCI's order and names, so that this is also the suites' dataset.
    ordered = sorted(
        endings, key=lambda board: (has_won(board, "x"), has_won(board, "o"), board), reverse=True
    )
    attributes = [
        Attribute(f"{row}-{column}-square", tuple("box"))
        for row in ("top", "middle", "bottom")
        for column in ("left", "middle", "right")
    ]
    cells = np.array([["box".index(square) for square in board] for board in ordered])
    labels = np.array([has_won(board, "x") for board in ordered])
    source = "enumerated, after Aha's Tic-Tac-Toe Endgame data"
    dataset = _dataset(attributes, cells, ("negative", "positive"), labels, source)
    return replace(dataset, target="Class", positive=("negative",))


def _waveform(rows: int = 5000) -> Dataset:
    """Generate rows that mix two of three triangular waves, at 21 points with normal noise."""
    random = np.random.RandomState(_SEED)
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    labels = random.randint(3, size=rows)
    first, second = waves[np.array([[0, 1], [0, 2], [1, 2]])[labels].T]
    share = random.uniform(size=(rows, 1))
    cells = share * first + (1 - share) * second + random.normal(size=(rows, 21))
    return _dataset(_numbered_attributes(21), cells.round(2), range(3), labels, _AFTER_CART)


def _led_24(rows: int = 3200) -> Dataset:
    """Generate a digit's seven segments, each wrong one time in ten, and 17 random bits."""
    random = np.random.RandomState(_SEED)
    lit = np.array([[segment == "1" for segment in digit] for digit in _DIGIT_SEGMENTS.split()])
    labels = random.randint(10, size=rows)
    segments = lit[labels] ^ (random.uniform(size=(rows, 7)) < 0.1)
    cells = np.hstack([segments, random.randint(2, size=(rows, 17))])
    names = [f"segment{n}" for n in range(1, 8)] + [f"irrelevant{n}" for n in range(1, 18)]
    attributes = [Attribute(name, ("0", "1")) for name in names]
    return _dataset(attributes, cells, range(10), labels, _AFTER_CART)


def _threenorm(rows: int = 300) -> Dataset:
    """Generate normals: class 1 about (a, a, ...) or its opposite, class 2 about (a, -a, ...)."""
    random = np.random.RandomState(_SEED)
    labels = random.randint(2, size=rows)
    signs = np.where(labels[:, None], np.tile([1, -1], 10), random.choice([1, -1], size=(rows, 1)))
    cells = signs * 2 / np.sqrt(20) + random.normal(size=(rows, 20))
    # Rounding hides the last bit, in which platforms may differ.
    source = "generated, after Breiman (1996)"
    return _dataset(_numbered_attributes(20), cells.round(4), (1, 2), labels, source)


_GENERATORS: dict[str, Callable[[], Dataset]] = {
    "wdbc": partial(_from_sklearn, "load_breast_cancer", ("malignant",)),
    "digits": partial(_from_sklearn, "load_digits"),
    "iris": partial(_from_sklearn, "load_iris"),
    "wine": partial(_from_sklearn, "load_wine"),
    "tic-tac-toe": _tic_tac_toe,
    "waveform": _waveform,
    "led-24": _led_24,
    "threenorm": _threenorm,
}
BUILTIN_NAMES = tuple(_GENERATORS)
