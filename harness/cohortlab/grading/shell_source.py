"""A shell script's text, made fit for tree-sitter's grammar.

The grammar misreads many here-documents and backticks, so those are set aside. It can run a command on into the next
line, so each end is marked. It takes quadratic time over syntax errors, so a very long script is cut into pieces.
"""

import re
from typing import Literal, NamedTuple

ESCAPES = r"(?P<escape>\\.)|(?P<backticks>`(?:\\.|[^`\\])*+`)|`"
SINGLE_QUOTES = r"(?P<quoted>'[^']*+|\$'(?:\\.|[^'\\])*+)'?"
DELIMITER = r"""(?P<delimiter>(?:'[^'\n]*+'|"[^"\n]*+"|\\.|[^\s;&|<>()'"\\])++)"""
SHELL = re.compile(
    rf"{ESCAPES}|{SINGLE_QUOTES}|(?P<comment>(?<![^\s;&|()])#[^\n]*)|<<<|<<(?P<tabs>-?)[ \t]*+{DELIMITER}"
    r"""|(?P<translated>\$(?="))|(?<!\S)==(?!\S)|=~|[=<>]\(|\$?\(\(?|\$\{|\|\||&&|[)"\n;&|<>\[\]{}$]""",
    re.DOTALL,
)
# By what opened a stretch of text: the tokens that mean something in it, and what closes it.
INSIDE = {
    "script": (SHELL, ""),
    "document": (re.compile(rf"{ESCAPES}|\$\(\(?", re.DOTALL), ""),
    **dict.fromkeys(("(", "$(", "<(", ">(", "=("), (SHELL, ")")),
    "((": (re.compile(rf"{ESCAPES}|\$?\(|\)", re.DOTALL), ")"),
    "${": (re.compile(rf"""{ESCAPES}|\$\(\(?|\$\{{|["}}]""", re.DOTALL), "}"),
    '"': (re.compile(rf"""{ESCAPES}|\$\(\(?|\$\{{|\"""", re.DOTALL), '"'),
}
UNFINISHED = re.compile(r"(?:\A|[\n;&|({!]|\b(?:if|then|elif|else|while|until|do|in))\Z")
NEW_STATEMENT = re.compile(r"(?!(?:fi|done|esac|then|do|else|elif)\b)\w")
PIECE_TOKENS = 1000  # after so many a piece ends where a statement does, and after twice as many anywhere
END = "\0"  # before a newline that ends a command
ASIDE = re.compile(r"<<_(\d{1,9})")
Kind = Literal["script", "document"]


class Aside(NamedTuple):
    text: str
    expands: bool = False  # whether it is a here-document whose substitutions run


class Piece(NamedTuple):
    text: str
    plain: bytes  # for the grammar: a byte for each character, with `<` for `<<`, and `%` for what would confuse it


class ShellSource:
    """In `pieces`, comments are gone, quotes are closed, and `<<_3` stands for the fourth of the `asides`.

    Of a `document`, which is the body of a here-document, only the substitutions are kept.
    """

    def __init__(self, text: str, kind: Kind) -> None:
        self.pieces: list[Piece] = []
        self.asides: list[Aside] = []
        self._text, self._at = text.replace(END, ""), 0
        self._open: list[str] = [kind]
        self._kept: list[tuple[str, str]] = []
        self._tail = ""  # the last few characters that were kept
        self._awaited: list[tuple[int, re.Match[str]]] = []  # here-documents that start on the next line
        tokens = 0
        while token := INSIDE[self._open[-1]][0].search(self._text, self._at):
            before, self._at = self._text[self._at : token.start()], token.end()
            if self._open[-1] != "document":
                self._keep(before)
                self._read(token)
            elif token.lastgroup == "backticks" or token[0].startswith("$"):
                self._keep(f"{END}\n: " if self._kept else ": ")
                self._read(token)
            tokens += 10 if token[0] == "|" else 1  # a long pipeline costs the grammar most
            if tokens > PIECE_TOKENS * self._reluctance(token[0]):
                self._end_piece()
                tokens = 0
        self._keep("" if self._open[-1] == "document" else self._text[self._at :])
        self._keep("".join(INSIDE[each][1] for each in reversed(self._open[-PIECE_TOKENS:])))
        self._end_piece()

    def aside(self, text: str) -> Aside | None:
        found = ASIDE.fullmatch(text)
        return self.asides[int(found[1])] if found and int(found[1]) < len(self.asides) else None

    def _keep(self, text: str, plain: str | None = None) -> None:
        self._kept.append((text, plain or text))
        self._tail = (self._tail + (plain or text)).rstrip(" \t")[-8:]

    def _reluctance(self, token: str) -> float:
        """To end a piece after this token."""
        if len(self._open) > 1 or token not in ("\n", ";", "&&"):
            return 1 if self._open == ["document"] else 2
        return 1 if token == "\n" and NEW_STATEMENT.match(self._text, self._at) else 1.5

    def _end_piece(self) -> None:
        text, plain = ("".join(each[side] for each in self._kept) for side in (0, 1))
        plain = plain.replace(END, ";").replace("<<<", "<  ").replace("<<", "< ")
        self.pieces.append(Piece(text, re.sub(r"[^\t\n -~]", "%", plain).encode()))
        self._kept.clear()

    def _read(self, token: re.Match[str]) -> None:
        text, kind = token[0], token.lastgroup
        if kind == "comment" or text == "\\\n":
            return
        if kind == "backticks":
            self._keep(f"$(<<_{len(self.asides)})")
            self.asides.append(Aside(unescaped(text[1:-1])))
        elif kind == "delimiter":
            self._keep(f"<<_{len(self.asides)}")
            self._awaited.append((len(self.asides), token))
            self.asides.append(Aside(""))
        elif kind or text == "`":
            text = f"{token['quoted']}'" if kind == "quoted" else text
            self._keep(text, "%" * len(text))
        elif text == "==":  # the grammar would take what follows for a pattern, even in `echo == ; ls`
            self._keep(text, "!=")
        elif text == "\n":
            self._keep(text if self._open[-1] == "=(" or UNFINISHED.search(self._tail) else END + text)
            for index, operator in self._awaited:
                self.asides[index] = self._document(operator)
            self._awaited.clear()
        else:
            self._keep(text)
            self._nest(text)

    def _nest(self, token: str) -> None:
        inside = self._open[-1]
        if token == ")" and inside in ("script", "("):  # it may end a pattern of a `case`, or the head of a function
            self._tail = ""
        if token == INSIDE[inside][1]:
            self._open.pop()
        elif token.endswith("(("):
            self._open += ("((", "((")
        elif token in INSIDE:
            self._open.append("((" if (inside, token) == ("((", "(") else token)

    def _document(self, operator: re.Match[str]) -> Aside:
        """The lines up to the delimiter, or to the end if it never comes."""
        delimiter, lines = re.sub(r"""['"\\]""", "", operator["delimiter"]), []
        while self._at < len(self._text):
            end = self._text.find("\n", self._at) + 1 or len(self._text)
            line = self._text[self._at : end].lstrip("\t" * bool(operator["tabs"]))
            if self._open[-1] == "$(" and line.startswith(f"{delimiter})"):
                self._at = end - len(line) + len(delimiter)
                break
            self._at = end
            if line.removesuffix("\n") == delimiter:
                break
            lines.append(line)
        return Aside("".join(lines), expands=delimiter == operator["delimiter"])


def unescaped(text: str) -> str:
    """As between backticks, or in a here-document that expands."""
    return re.sub(r"\\([\\`$])", r"\1", text)


def unquoted(word: str) -> str:
    def unquote(part: re.Match[str]) -> str:
        with_escapes, single, double, escaped = part.groups("")
        with_escapes = re.sub(r"\\(.)", lambda each: {"n": "\n", "t": "\t"}.get(each[1], each[1]), with_escapes)
        return with_escapes + single + re.sub(r'\\([\\`$"])', r"\1", double) + escaped

    return re.sub(r"""(?s)\$'((?:\\.|[^'\\])*+)'?|'([^']*+)'?|"((?:\\.|[^"\\])*+)"?|\\(.)""", unquote, word)
