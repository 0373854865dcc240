"""Writes a file under a temporary name, so that it appears whole or not at all."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_write(target: Path, *, replace: bool = True, sweep: bool = True) -> Iterator[Path]:
    """Yield a path ending in `.partial`, and move it to `target` if the block raises no error.

    Without `replace`, a `target` that exists by then is kept. With `sweep`, the folder is also
    searched for what earlier writers of `target` left when they were killed.
    """
    # A hash, since the target's own name may already be as long as a name can be.
    prefix = f".alstab-{zlib.crc32(os.fsencode(target.name)):x}-"
    partial = target.with_name(f"{prefix}{secrets.token_hex(6)}.partial")
    try:
        yield partial
        if replace:
            partial.replace(target)
        else:
            try:
                os.link(partial, target)  # unlike a rename, it spares another process's file
            except OSError:
                if not target.exists():  # the file system has no hard links
                    partial.rename(target)
    finally:
        for leftover in target.parent.glob(f"{prefix}*") if sweep else [partial]:
            with suppress(OSError):
                leftover.unlink()
