"""Keys that are made on first use, so that no installation shares a default one."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path


def kept(path: Path, make: Callable[[], str]) -> str:
    """The file's text, made now if it is missing. Services that start together all get the first one written."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            draft.write(make())
            draft.flush()
            os.link(draft.name, path)
    return path.read_text()


def write_private(path: Path, text: str) -> Path:
    """Replace a file in one step, readable by its owner only."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
    return Path(draft.name).replace(path)
