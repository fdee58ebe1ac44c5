"""The one error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class WeedError(Exception):
    """A fault in the user's input or set-up. Its message is one line and names the cause."""


@contextmanager
def prefixed(subject: str) -> Iterator[None]:
    """Puts what a WeedError is about before its message."""
    try:
        yield
    except WeedError as error:
        raise WeedError(f"{subject} {error}") from None
