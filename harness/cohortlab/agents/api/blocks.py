"""Files as labelled code blocks, for a model that has no tool to write them with."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator

from cohortlab.files import File, Tree
from cohortlab.text import fenced

INSTRUCTIONS = """You are a software engineer. You cannot run commands or write files.
Your answer is saved and run for you.
Give each file that you create or change in full, as a fenced code block whose opening line has its path:

```python file="src/example.py"
print("hello")
```

A block without a path is not saved."""
MAX_SHOWN_BYTES = 50_000
OPENING = re.compile(r"( *)(`{3,}|~{3,})([^`]*)")
PATH = r"[\w.@()\[\]+/-]*(?:\.\w+|/[\w.-]+|Dockerfile|Makefile)"
LABELS = (
    re.compile(r"""\b(?:file|filename|path|title)=(?:"([^"]+)"|'([^']+)'|(\S+))"""),
    re.compile(rf"^(?:[\w+-]+[: ] *)?({PATH})$"),
)
# Models often put the path on the line above the block, or in a comment on its first line.
HEADING = re.compile(rf"[#*`\s]*(?:\d+\.)?[*\s]*(?:file(?:name)?: *)?[*`\s]*({PATH})[*`:\s]*", re.IGNORECASE)
COMMENT = re.compile(rf"\s*(?:#|//|--) +(?:file(?:name)?: *)?({PATH})\s*", re.IGNORECASE)


def render(path: str, text: str) -> str:
    return fenced(text.removesuffix("\n"), f'text file="{path}"')


def describe(start: Tree) -> str:
    """The starting files, to follow the prompt."""
    parts = [
        f"{path} is not shown."
        if file.link or b"\0" in file.data or len(file.data) > MAX_SHOWN_BYTES
        else render(path, file.data.decode(errors="replace"))
        for path, file in start.items()
    ]
    return "\n\n".join(["", "The project holds these files.", *parts]) if parts else ""


def files_in(reply: str) -> dict[str, File]:
    files = {}
    for before, info, lines in _blocks(reply):
        labels = [pattern.search(info) for pattern in LABELS]
        labels += [HEADING.fullmatch(before[:300]), COMMENT.fullmatch(lines[0][:300]) if lines else None]
        if label := next(filter(None, labels), None):
            path = posixpath.normpath(next(filter(None, label.groups())).removeprefix("/workspace/"))
            if not path.startswith(("/", "../")) and path not in (".", "..") and "\0" not in path:
                text = "".join(f"{line}\n" for line in lines)
                files[path] = File(text.encode(errors="replace"), executable=text.startswith("#!"))
    return files


def _blocks(reply: str) -> Iterator[tuple[str, str, list[str]]]:
    """For each block: the last text before it, its opening line's label, and its lines."""
    lines = reply.replace("\r\n", "\n").split("\n")
    fences = [(number, found) for number, line in enumerate(lines) if (found := OPENING.fullmatch(line.strip()))]
    after = 0
    for place, (number, _) in enumerate(fences):
        if number >= after and (opening := OPENING.fullmatch(lines[number])):
            indent, fence, info = opening.groups()
            later = itertools.islice(fences, place + 1, None)
            end = _end((at, found[3]) for at, found in later if found[2].startswith(fence)) or len(lines)
            before = next((line.strip() for line in reversed(lines[after:number]) if line.strip()), "")
            yield before, info.strip()[:300], [line.removeprefix(indent) for line in lines[number + 1 : end]]
            after = end + 1


def _end(fences: Iterable[tuple[int, str]]) -> int | None:
    """Of the later fences, by line and label, the one that closes a block.

    Models seldom lengthen the fence around a README, so a labelled fence opens an inner block. Where that leaves one
    unclosed by the next file or the end, it was only text, and the first bare fence counts.
    """
    depth, first = 1, None
    for number, label in fences:
        if first and "file=" in label:
            break
        depth += 1 if label else -1
        if not depth:
            return number
        first = first or (None if label else number)
    return first
