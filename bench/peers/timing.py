"""Times a call as bench/internal/timing does."""

import time
from collections.abc import Callable


def best_seconds(call: Callable[[], object]) -> float:
    """The fastest of five rounds of at least 50 ms, per call."""
    call()
    rounds = []
    for _ in range(5):
        calls, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < 0.05:
            call()
            calls += 1
        rounds.append(spent / calls)
    return min(rounds)
