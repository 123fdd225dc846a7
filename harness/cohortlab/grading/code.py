"""Telling code from comments and prose, in any language that Pygments reads."""

import functools
import json
import re
import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from cohortlab.lab.packages import ECOSYSTEMS

if TYPE_CHECKING:
    from pygments.lexer import Lexer
    from pygments.token import _TokenType

PROSE = re.compile(r"(?!requirements|constraints|CMakeLists).*\.(md|mdx|markdown|rst|txt|text|adoc|org|tex|log)", re.I)
# Endings that Pygments does not know, or takes for a rarer language.
LANGUAGES = {".sql": "postgresql", ".svelte": "html", ".jsonc": "json", ".txt": "bash", ".py": "python", ".sh": "bash"}
LANGUAGES |= {".html": "html", ".xml": "xml", ".h": "c"}
LANGUAGES |= dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".astro", ".prisma"), "js")
# Pygments reads the text in JSX as code, so that `https://` or `you're` there would derail it. Here a string starts
# after no letter and ends on its line, and a comment starts after a space or an operator. An escaped quote starts
# nothing, so a string that is never closed is searched to its end only once.
JAVASCRIPT = re.compile(
    r"""\\.|(?<!\w)'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\])*+`"""
    r"|(?P<comment>(?<![^\s;,(){}\]='\"])(?://[^\n]*|/\*.*?(?:\*/|\Z)))",
    re.DOTALL,
)
INTERPRETERS = {each.runtime: each.lexer for each in ECOSYSTEMS.values()}
INTERPRETERS |= {"deno": "js", "psql": "postgresql", "bash": "bash", "sh": "bash"}
INTERPRETER = re.compile(rf"(?<![\w.-])({'|'.join(INTERPRETERS)})[\d.]*(?!\S)")

# The processor time that a lexer may take: a start, and a share for each character read. Real code needs a tenth.
LEXING_START_S, LEXING_S_PER_CHARACTER = 2, 20e-6


class Source(NamedTuple):
    parts: list[str]  # a file's text, or a notebook's code cells
    lexer: Lexer | None  # None for prose and data

    @property
    def text(self) -> str:
        """Without comments."""
        return "\n".join(without_comments(part, self.lexer) if self.lexer else part for part in self.parts)


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def read_source(path: str, data: bytes) -> Source:
    if not data or b"\0" in data:
        return Source([], None)
    text = data.decode("utf-8-sig", errors="replace")
    return _code_cells(text) if is_notebook(path) else Source([text], _lexer_for_file(path, text))


def _code_cells(text: str) -> Source:
    """A file that is not a notebook has none. Most kernels but JavaScript's write comments as Python does."""
    try:
        notebook = json.loads(text)
        cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language")
    except AttributeError, LookupError, TypeError, ValueError, RecursionError:
        return Source([], None)
    return Source(cells, lexer_named("js" if language in ("javascript", "typescript") else "python"))


@functools.cache
def lexer_named(name: str) -> Lexer:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name, stripnl=False)


def lexer_for_program(line: str) -> Lexer | None:
    """For the interpreter that a shebang or a command names."""
    return lexer_named(INTERPRETERS[match[1]]) if (match := INTERPRETER.search(line)) else None


def _lexer_for_file(path: str, text: str) -> Lexer | None:
    file = PurePosixPath(path)
    if PROSE.fullmatch(file.name):
        return None
    if text.startswith("#!") and not file.suffix:
        return lexer_for_program(text.partition("\n")[0])
    if language := "bash" if file.name.startswith(".env") else LANGUAGES.get(file.suffix):
        return lexer_named(language)
    return _lexer_by_name(f"file{file.suffix}" if file.suffix else file.name)


@functools.lru_cache(maxsize=1024)
def _lexer_by_name(name: str) -> Lexer | None:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


def without_comments(text: str, lexer: Lexer) -> str:
    """Comments go, and so does a Python statement that is only a string. Lines stay where they were."""
    from pygments.token import Comment, Punctuation, String
    from pygments.token import is_token_subtype as is_a

    if lexer.name == "JavaScript":
        return JAVASCRIPT.sub(lambda found: "\n" * found[0].count("\n") if found["comment"] else found[0], text)
    python = lexer.name == "Python"
    kept: list[str] = []
    statement, only_strings, depth = 0, True, 0
    for kind, value in _tokens(text, lexer):
        if is_a(kind, Comment) and not is_a(kind, Comment.Preproc) and not is_a(kind, Comment.PreprocFile):
            kept.append("\n" * value.count("\n"))
            continue
        kept.append(value)
        if not python or is_a(kind, String):
            continue
        if is_a(kind, Punctuation):
            depth += sum(map(value.count, "([{")) - sum(map(value.count, ")]}"))
        only_strings &= value.isspace()
        if value.isspace() and "\n" in value and depth <= 0:
            if only_strings:
                kept[statement:] = ["\n" * "".join(kept[statement:]).count("\n")]
            statement, only_strings = len(kept), True
    return "".join(kept)


def _tokens(text: str, lexer: Lexer) -> Iterator[tuple[_TokenType, str]]:
    """Some lexers take quadratic time over text that is not their language. The rest of such a text is one token."""
    from pygments.token import Text

    text, read, began = text.replace("\r\n", "\n"), 0, time.thread_time()
    for number, (kind, value) in enumerate(lexer.get_tokens(text)):
        yield kind, value
        read += len(value)
        if number % 8 == 0 and time.thread_time() - began > LEXING_START_S + read * LEXING_S_PER_CHARACTER:
            yield Text, text[read:]
            return
