"""The life of a local worker process: orders come in on stdin, and outcomes go out on stdout."""

import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import IO, NoReturn


def serve() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes are moved aside, so that a user's sampler may print.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    orders: queue.SimpleQueue[tuple[bytes | None, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(incoming, orders), daemon=True).start()

    from alstab.worker.kernels import load_kernels
    from alstab.worker.units import compute_order

    with suppress(BrokenPipeError):
        while True:
            new_job, order = orders.get()
            if new_job:
                job = pickle.loads(new_job)
            pickle.dump(compute_order(job, order, lambda unit: load_kernels([unit])), outgoing)
            outgoing.flush()
    os._exit(1)


def _receive(incoming: IO[bytes], orders: queue.SimpleQueue[tuple[bytes | None, bytes]]) -> None:
    """The pipe ends when the parent does, however it goes, and this process goes with it."""
    try:
        while True:
            orders.put(pickle.load(incoming))
    finally:
        os._exit(1)
