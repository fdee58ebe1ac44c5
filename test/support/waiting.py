import time


def eventually(condition, timeout=30.0):
    """The condition's first true value. The timeout only ends a failing test."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value
