"""Reading a file that a user wrote, up to a limit."""

from pathlib import Path

from weed_core.errors import WeedError


def read_at_most(path: Path, max_bytes: int, limit_in_words: str) -> bytes:
    """The caller adds the file's name to a WeedError."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise WeedError(f"cannot read it: {error.strerror}") from None
    if len(content) > max_bytes:
        raise WeedError(f"it is larger than {limit_in_words}")
    return content
