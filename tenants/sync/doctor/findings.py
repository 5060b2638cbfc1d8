"""What an examination finds."""

from typing import NamedTuple


class Finding(NamedTuple):
    subject: str
    found: str
    mend: str = ""  # empty if all is well
    is_advice: bool = False  # worth mending, but nothing is broken

    @property
    def is_fault(self) -> bool:
        return bool(self.mend) and not self.is_advice


def some(names: list[str], most: int = 5) -> str:
    return "; ".join(names[:most]) + (f"; and {len(names) - most} more" if len(names) > most else "")
