"""The part of a shell command that runs something, without the text that it only carries."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cohortlab.grading.code import lexer_for_program, lexer_named, without_comments
from cohortlab.grading.programs import role_of, scripts_among
from cohortlab.grading.shell_source import END, Kind, ShellSource, unescaped, unquoted

if TYPE_CHECKING:
    from pygments.lexer import Lexer
    from tree_sitter import Language, Node

# Every agent keeps its skills in a hidden folder, and the harness puts plugins in .cohortlab.
SKILL_PATH = re.compile(r"(?<!\S)\S*(?<!\w)\.(?:(?:config/)?[\w-]+/skills|claude/plugins|cohortlab)/\S*")
SUBSTITUTIONS = ("command_substitution", "process_substitution")
CHAINS = ("list", "pipeline", "negated_command", "redirected_statement")
VARIABLES = ("simple_expansion", "expansion")
PIPES = ("|", "|&")
INLINE_OPTIONS = ("-c", "-e", "--eval")
MAX_DEPTH = 12  # of scripts within scripts; one that lies deeper is taken whole
MAX_BROKEN_PIECES = 20  # a text with syntax errors in so many is no script, and its rest is taken whole


class Step(NamedTuple):
    node: Node
    reader: Lexer | None = None  # for the program that gets what this prints, if one does
    redirects: Sequence[Node] = ()


Steps = Iterator[Step | str]


def what_ran(command: str) -> str:
    """A here-document that is written to a file is left out: the file itself is evidence, if it was kept."""
    return SKILL_PATH.sub("", _read(command, None, 0))


def _read(text: str, reader: Lexer | None, depth: int, kind: Kind = "script") -> str:
    if depth > MAX_DEPTH or not text.strip():
        return text
    from tree_sitter import Parser

    source, kept, broken = ShellSource(text, kind), [], 0
    for piece in source.pieces:
        if broken < MAX_BROKEN_PIECES:
            root = Parser(_bash()).parse(piece.plain).root_node
            broken += root.has_error
            kept.append(Walk(source, piece.text, depth).read(root, reader))
        else:
            kept.append(piece.text)
    return "".join(kept).replace(END, "")


@functools.cache
def _bash() -> Language:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


class Walk:
    """Each method yields text to keep and nodes still to read, so that no nesting can exhaust Python's stack."""

    def __init__(self, source: ShellSource, text: str, depth: int) -> None:
        self.source, self.text, self.depth = source, text, depth
        self.programs: list[str] = []  # what was given to a program as its input, which follows the commands
        self.stored: dict[str, Node] = {}  # the assignments of variables that no program has been given yet
        self.recalled: set[Node] = set()

    def read(self, root: Node, reader: Lexer | None) -> str:
        kept: list[str] = [self.text[: root.start_byte]]
        pending: list[Step | str] = [Step(root, reader)]
        while pending:
            if isinstance(step := pending.pop(), str):
                kept.append(step)
            else:
                pending += reversed(list(self._steps(step)))
        kept.append(self.text[root.end_byte :])
        return "".join(kept) + "".join(f"\n{program}\n" for program in self.programs if program)

    def _text(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def _steps(self, step: Step) -> Steps:
        node, reader, redirects = step
        if node.type == "command":
            yield from self._command(step)
        elif _is_chain(node):
            yield from self._chain(step)
        elif node.type == "command_substitution" and (aside := self.source.aside(self._text(node)[2:-1])):
            yield f"$({_read(aside.text, reader, self.depth + 1)})"
        else:
            if node.type == "variable_assignment" and not reader and node not in self.recalled:
                self.stored[self._text(node.children[0])] = node
            elif node.type in VARIABLES:
                yield from self._recalled(node, reader)
            reader = None if self._prints_to_a_file(redirects) else reader
            yield from self._children(node, reader)
            yield from self._redirects(redirects, self._as_reader(node) or reader if redirects else None, shown=True)

    def _children(self, node: Node, reader: Lexer | None) -> Steps:
        """With the text that lies between them."""
        at = node.start_byte
        for child in node.children:
            yield from (self.text[at : child.start_byte], Step(child, reader))
            at = child.end_byte
        yield self.text[at : node.end_byte]

    def _chain(self, step: Step) -> list[Step | str]:
        """Commands and the operators between them, from last to first. The grammar's grouping is not the shell's."""
        steps: list[Step | str] = []
        pending, reader, redirects = [step.node], step.reader, [*step.redirects]
        while pending:
            if _is_chain(node := pending.pop()):
                pending += node.children
            elif node.type == "file_redirect":
                redirects.insert(0, node)
            elif node.is_named:
                steps.append(Step(node, reader, redirects))
                reader, redirects = self._as_reader(node) or reader, []
            else:
                steps.append(f" {self._text(node)} ")
                reader = reader if node.type in PIPES else step.reader
        return steps[::-1]

    def _as_reader(self, node: Node) -> Lexer | None:
        """How a stage's input is read. None if the stage only passes it on or stores it."""
        while node.type == "redirected_statement" or (node.type != "command" and node.named_child_count == 1):
            node = node.named_children[0]
        words = self._words(node.children) if node.type == "command" else []
        return _lexer_of(words) if role_of(words)[0] == "runs" else None

    def _words(self, nodes: Sequence[Node]) -> list[str]:
        """As much of each as it takes to know a program or an option."""
        own = (node for node in nodes if node.type != "file_redirect")
        return [self.text[node.start_byte : min(node.end_byte, node.start_byte + 200)].strip("'\"") for node in own]

    def _command(self, step: Step) -> Steps:
        nodes = [child for child in step.node.children if child.type != "file_redirect"]
        redirects = [*(child for child in step.node.children if child.type == "file_redirect"), *step.redirects]
        settings = next((at for at, node in enumerate(nodes) if node.type != "variable_assignment"), len(nodes))
        words = self._words(nodes[settings:])
        role, named = role_of(words)
        onward = None if self._prints_to_a_file(redirects) else step.reader
        reader = _lexer_of(words) if role == "runs" else onward
        shown = role in ("runs", "filters") or (role == "prints" and onward is not None)
        scripts = scripts_among(words) if role == "runs" else ()
        interpreter = role == "runs" and lexer_for_program(" ".join(words))
        for at, node in enumerate(nodes, -settings):
            if at >= named and not shown:
                yield from self._only_substitutions(node, None)
                continue
            yield " " * (at > -settings)
            if at in scripts:
                yield _read(self._unquoted(node), onward, self.depth + 1)
                yield from self._only_substitutions(node, reader)
            elif interpreter and at > 0 and words[at - 1] in INLINE_OPTIONS:
                yield without_comments(self._unquoted(node), interpreter).removesuffix("\n")
                yield from self._only_substitutions(node, reader)
            else:
                yield Step(node, reader)
        yield from self._redirects(redirects, reader, shown, onward)

    def _redirects(
        self, nodes: Sequence[Node], reader: Lexer | None, shown: bool, onward: Lexer | None = None
    ) -> Steps:
        """`reader` is for the program that gets this command's input, and `onward` for the one after it."""
        for node in nodes:
            targets = node.children_by_field_name("destination")
            if gives_text := targets and self._text(node).lstrip("0123456789").startswith("<<"):
                yield from self._input(targets[0], reader, onward)
            for target in targets[1:] if gives_text else [node]:  # the grammar takes later arguments for targets
                yield from (" ", Step(target, reader)) if shown else self._only_substitutions(target, None)

    def _input(self, node: Node, reader: Lexer | None, onward: Lexer | None) -> Steps:
        """A here-document or a here-string."""
        document = self.source.aside(f"<<{self._text(node)}")
        text = document.text if document else self._unquoted(node)
        is_shell = reader is not None and reader.name == "Bash"
        if document and document.expands:
            if not (is_shell and self.depth):  # reading it twice at every depth would double the time at each
                self.programs.append(_read(text, None, self.depth + 1, "document"))
            text = unescaped(text)
        if reader:
            self.programs.append(_read(text, onward, self.depth + 1) if is_shell else without_comments(text, reader))
        yield from self._only_substitutions(node, reader)

    def _only_substitutions(self, node: Node, reader: Lexer | None) -> Steps:
        for inner in _substitutions(node):
            yield from (" ", Step(inner, reader))
        for variable in _substitutions(node, *VARIABLES) if reader else ():
            yield from self._recalled(variable, reader)

    def _recalled(self, variable: Node, reader: Lexer | None) -> Steps:
        """What was printed into a variable counts once a program is given the variable."""
        name = next((self._text(child) for child in variable.children if child.type == "variable_name"), "")
        if reader and (assignment := self.stored.pop(name, None)):
            self.recalled.add(assignment)
            yield from (Step(inner, reader) for inner in _substitutions(assignment))

    def _prints_to_a_file(self, redirects: Sequence[Node]) -> bool:
        return any(re.match(r"[1&]?>(?!&1)", self._text(node)) for node in redirects)

    def _unquoted(self, node: Node) -> str:
        """A word as its program gets it, with `$_` for the output of each substitution."""
        text, at = "", node.start_byte
        for inner in _substitutions(node):
            text, at = f"{text}{self.text[at : inner.start_byte]}$_", inner.end_byte
        return unquoted(text + self.text[at : node.end_byte])


def _is_chain(node: Node) -> bool:
    return node.type in CHAINS and node.children[0].type != "file_redirect"


def _lexer_of(words: Sequence[str]) -> Lexer:
    """What an unknown program reads is most often SQL."""
    return lexer_for_program(" ".join(words)) or lexer_named("postgresql")


def _substitutions(node: Node, *others: str) -> Iterator[Node]:
    """The outermost ones, with any nodes of the `others` types that lie outside them."""
    pending = [node]
    while pending:
        if (node := pending.pop()).type in (*SUBSTITUTIONS, *others):
            yield node
        else:
            pending += reversed(node.named_children)
