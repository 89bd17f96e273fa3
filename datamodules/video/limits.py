"""How large video data may be once it is unpacked. Headers are checked before anything is read."""

from pathlib import Path

from attriscope.errors import InputError

LONGEST_HOURS = 12
LARGEST_SIDE = 8192
# In bytes:
LARGEST_ARRAY = 4_000_000_000  # Of frames that are stored as one. MMPD's take up to 3.3 GB.
LARGEST_LABEL = 100_000_000  # 12 hours at 256 Hz.


def check_video(path: Path, seconds: float, side: int) -> None:
    if seconds > 3600 * LONGEST_HOURS or side > LARGEST_SIDE:
        cause = f"is over the limit of {LONGEST_HOURS} hours or {LARGEST_SIDE} pixels a side"
        raise InputError(path, cause, "Split it, or scale it down")


def check_unpacked(path: Path, name: str, size: int, limit: int) -> None:
    if size > limit:
        cause = f"its {name} unpacks to {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f}"
        raise InputError(path, cause, "Split the recording")
