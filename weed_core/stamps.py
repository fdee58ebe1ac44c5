"""The one rule for the stamps of measurements."""

import math

CLOCK_SKEW = 0.02  # s by which another computer's stamps may lead


def stamp_fault(now: float, stamp: float, timeout: float = math.inf) -> str:
    if not stamp > 0:
        return "stamp is zero"
    if stamp > now + CLOCK_SKEW:
        return "stamp is in the future"
    return f"stamp is more than {timeout:g} s old" if now - stamp > timeout else ""


def shifted(nanoseconds: int, seconds: float) -> int:
    """A missing stamp stays recognisable, and no stamp leaves the range of a ROS time."""
    return min(max(nanoseconds + round(seconds * 1e9), 0), (2**31 - 1) * 10**9) if nanoseconds > 0 else 0
