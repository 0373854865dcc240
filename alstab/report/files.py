"""Where a figure or a report is written."""

import os
import secrets
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from alstab.errors import AlstabError

Destination = str | os.PathLike[str]

FIGURE_ENDINGS = (".png", ".svg", ".pdf")
REPORT_ENDINGS = (".html", ".htm")


def checked_path(destination: Destination, endings: Sequence[str]) -> Path:
    """Refuse a path that cannot be written, before any work is spent on its content."""
    path = Path(destination).expanduser()
    if path.is_dir():
        raise AlstabError(f"{path} is a folder. Name a file, such as {path / 'out'}{endings[0]}.")
    if path.suffix.lower() not in endings:
        raise AlstabError(
            f"Cannot tell which format to write to {path}. End the name in "
            f"{', '.join(endings[:-1])} or {endings[-1]}."
        )
    if not path.parent.is_dir():
        raise AlstabError(f"The folder {path.parent} does not exist. Create it, or name another.")
    if path.exists() and not os.access(path, os.W_OK):
        raise AlstabError(f"{path} is read-only. Name another file.")
    return path


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    target = path.resolve()
    stem = f".alstab-{zlib.crc32(os.fsencode(target.name)):x}-"
    partial = target.with_name(stem + secrets.token_hex(6))
    try:
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise AlstabError(
            f"Could not write {path}: {error.strerror or error}. Nothing was changed. "
            "Check the folder's space and permissions, or name another file."
        ) from None
    finally:
        for left in target.parent.glob(f"{stem}*"):  # also by a process that was killed
            with suppress(OSError):
                left.unlink()
