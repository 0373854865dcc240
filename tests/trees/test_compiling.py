from pathlib import Path

import numpy as np

from alstab.kernels import compiling, predict
from alstab.kernels.c45 import grower
from alstab.learners.precompile import COMPILING, compile_lock


def test_a_kernels_cache_follows_what_it_calls_and_nothing_else():
    def sources(module):
        return {file.stem for file in compiling.sources_of(Path(module.__file__))}

    assert {"grower", "search", "two_class", "pruning", "coding"} <= sources(grower)
    assert not {"predicting", "c45", "committees"} & sources(grower)
    assert "search" not in sources(predict)


def test_a_trial_is_announced_once_and_only_if_it_compiles():
    first, second = (compiling.numba.njit(lambda values: values[0]) for _ in range(2))
    heard = []
    for _ in range(2):
        with compile_lock(heard.append):
            assert first(np.ones(1)) == second(np.ones(1))
    assert heard == [COMPILING]


def test_the_private_parts_of_numba_still_do_their_jobs(monkeypatch):
    levels = []
    usual = compiling.Compiler.compile_extra
    monkeypatch.setattr(
        compiling.Compiler,
        "compile_extra",
        lambda *given: levels.append(int(compiling.numba.config.OPT)) or usual(*given),
    )
    helper = compiling.inline(lambda values: values[0])
    caller = compiling.numba.njit(lambda values: helper(values), **compiling._OPTIONS)
    assert caller(np.ones(1)) == 1
    assert levels == [int(compiling.numba.config.OPT), 1]
    assert "NRT_incref" not in caller.inspect_llvm(caller.signatures[0])
