"""The one reader of YAML files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from weed_core.errors import WeedError
from weed_core.small_files import read_at_most

MAX_DEPTH = 32
MAX_VALUES = 200_000
_OPENCV_HEADER = re.compile(rb"\A(\xef\xbb\xbf)?%YAML:")  # not YAML, but what cv2.FileStorage writes
_NO_BREAK_SPACE = re.compile(rb"^(?: *|[ \w/*-]*:)\xc2\xa0", re.MULTILINE)  # pasted from a page; YAML sees text


def read_yaml(path: Path, max_bytes: int = 1 << 20, as_text: bool = False) -> Any:
    """`as_text` leaves every value a string, and ignores tags. The caller adds the file's name to a WeedError."""
    content = read_at_most(path, max_bytes, f"{max_bytes >> 10} KiB")
    if pasted := _NO_BREAK_SPACE.search(content):
        line = len(content[: pasted.end()].splitlines())
        raise WeedError(f"line {line}: a no-break space stands where YAML needs a plain one; type it again")
    yaml = YAML(typ="base" if as_text else "safe", pure=True)
    try:
        root = yaml.compose(_OPENCV_HEADER.sub(b"#", content))
        if root is None:
            return None
        _check_expanded(root, max_bytes)
        return yaml.constructor.construct_document(root)
    except WeedError:
        raise
    except RecursionError:
        raise WeedError("not valid YAML: it is nested too deeply") from None
    except Exception as error:  # a bad date, key or tag raises whatever its conversion does
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split())[:200]
        raise WeedError(f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML: {problem}") from None


def _check_expanded(root: Node, max_characters: int) -> None:
    """A few lines of aliases or merge keys can stand for billions of values, or for themselves."""
    waiting, values, characters = [(root, 0)], 0, 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        else:
            children = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
            waiting += [(child, depth + 1) for child in children]
            values += len(children)
        if depth > MAX_DEPTH:
            raise WeedError(f"it is nested too deeply, or an alias holds itself: the limit is {MAX_DEPTH} levels")
        if values > MAX_VALUES or characters > max_characters:
            limits = f"{MAX_VALUES:,} values or {max_characters >> 10} KiB"
            raise WeedError(f"with its aliases and merge keys written out, it is larger than {limits}")
