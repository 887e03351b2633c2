"""Timing rivals side by side."""

import statistics
import time
from collections.abc import Callable, Mapping


def interleaved(
    rivals: Mapping[str, Callable[[], object]], *, rounds: int = 5, warm: int = 1
) -> dict[str, float]:
    """Each rival's median seconds, interleaved so that machine noise affects all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(warm + rounds):
        for name, work in rivals.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[warm:]) for name, taken in seconds.items()}
