"""Runs in the grading container: prints each YAML file's values in order, and the lines that are not in block style."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import yaml


def flow_lines(text: bytes) -> list[int]:
    """An empty list or mapping has no block style, so it does not count."""
    return [
        event.start_mark.line + 1
        for event, following in pairwise(yaml.parse(text))
        if getattr(event, "flow_style", False) and not isinstance(following, yaml.CollectionEndEvent)
    ]


texts = [Path(name).read_bytes() for name in sys.argv[1:]]
print(json.dumps([{"settings": repr(yaml.safe_load(text)), "flow_lines": flow_lines(text)} for text in texts]))
