"""Mutating Python, JavaScript and TypeScript, on tree-sitter's trees. Nothing is removed that other code names."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from cohortlab.studies.audit.edits import BOUNDARIES, Edit, Kind, is_asked_for, other_number, other_text
from cohortlab.studies.audit.sql import is_sql, sql_edits

OPPOSITES = {"==": "!=", "===": "!==", "in": "not in", "is": "is not"}
OPPOSITES |= {new: old for old, new in OPPOSITES.items()}
ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*"}
IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
UNEXECUTED = {*IMPORTS, "comment", "type", "type_annotation", "type_arguments", "type_alias_declaration"}
UNEXECUTED |= {"interface_declaration"}
CALLS, MEMBERS = ("call", "call_expression"), ("attribute", "member_expression")
EFFECTS = {*CALLS, "await", "await_expression", "augmented_assignment", "augmented_assignment_expression"}
EFFECTS |= {"assignment_expression", "update_expression"}
JUMPS = ("raise_statement", "throw_statement", "break_statement", "continue_statement")
TIDYING = (b"lower", b"upper", b"casefold", b"strip", b"toLowerCase", b"toUpperCase", b"trim")
TEXTS = ("string", "template_string", "concatenated_string")


@dataclass(frozen=True)
class Code:
    """One language."""

    grammar: Callable[[], object]
    nothing: bytes  # a statement that does nothing
    negation: bytes
    false: bytes
    printer: str  # a statement that prints the JSON string in its braces as it is
    unchecked: bytes = b""  # a first line that lets a mutant past the compiler, so that its behaviour is tested

    @cached_property
    def _parser(self) -> Parser:
        return Parser(Language(self.grammar()))

    def parses(self, source: bytes) -> bool:
        return not self._parser.parse(source).root_node.has_error

    def printing(self, text: str) -> bytes:
        return f"{self.printer.format(json.dumps(text, ensure_ascii=False))}\n".encode(errors="replace")

    def imports(self, source: bytes, apart_from: set[str]) -> bytes:
        """Its imports, less those of the modules that are named."""
        kept = []
        for node in self._parser.parse(source).root_node.children:
            required = [each.parent for each in _walk(node) if each.type == "identifier" and each.text == b"require"]
            if node.type in IMPORTS or (required and node.type in ("lexical_declaration", "variable_declaration")):
                module = next(filter(None, map(node.child_by_field_name, ("module_name", "source", "name"))), None)
                name = _text(module or (required[0] if required else None)).decode(errors="replace")
                if (
                    not name.removeprefix("require(").strip("'\"").startswith(".")
                    and name.split(".")[0] not in apart_from
                ):
                    kept.append(_text(node) + b"\n")
        return b"".join(kept)

    def edits(self, source: bytes, prompt: str) -> Iterator[Edit]:
        for node in _walk(self._parser.parse(source).root_node, skip=UNEXECUTED):
            yield from self._statements(node)
            yield from self._conditions(node)
            yield from _parts(node)
            yield from _constants(node, prompt)

    def _statements(self, node: Node) -> Iterator[Edit]:
        first = node.named_children[0] if node.named_children else node
        is_stored = first.type == "assignment" and first.children[0].type in ("attribute", "subscript")
        if node.type in (*JUMPS, "delete_statement") or (
            node.type == "expression_statement" and (first.type in EFFECTS or is_stored)
        ):
            yield _edit(Kind.STATEMENT, node, self.nothing)
        elif node.type == "assert_statement":
            yield _edit(Kind.GUARD, node, self.nothing)
        elif node.type in ("await", "await_expression") and node.is_named:
            yield _edit(Kind.AWAIT, node, _text(first))

    def _conditions(self, node: Node) -> Iterator[Edit]:
        condition = node.child_by_field_name("condition") if node.type != "for_statement" else None
        if node.type in ("conditional_expression", "if_clause"):
            condition = node.named_children[node.type == "conditional_expression"]
        if condition and not node.type.startswith(("while", "do_")):  # a flipped loop tends to hang
            condition = condition.named_children[0] if condition.type == "parenthesized_expression" else condition
            yield _edit(Kind.CONDITION, condition, b"%s(%s)" % (self.negation, _text(condition)))
            if node.type == "if_clause":
                yield _edit(Kind.GUARD, node, b"")
            elif node.type == "if_statement" and not node.child_by_field_name("alternative"):
                yield _edit(Kind.GUARD, condition, self.false)
        if node.type in ("comparison_operator", "boolean_operator", "binary_operator", "binary_expression"):
            left, sign, *_, right = (each for each in node.children if each.type != "comment")
            if sign.type in ("and", "or", "&&", "||", "??"):
                yield _edit(Kind.GUARD, node, _text(left))
                yield from [_edit(Kind.GUARD, node, _text(right))] * (sign.type != "??")
            elif sign.type in BOUNDARIES or (sign.type in ARITHMETIC and not {left.type, right.type} & {*TEXTS}):
                yield _edit(Kind.OPERATOR, sign, (BOUNDARIES | ARITHMETIC)[sign.type].encode())
            elif sign.type in OPPOSITES and not _is_a_condition(node):
                yield _edit(Kind.CONDITION, sign, OPPOSITES[sign.type].encode())


def _parts(node: Node) -> Iterator[Edit]:
    if not (parent := node.parent):
        return
    is_option = node.type in ("pair", "shorthand_property_identifier") and _within(node, "object", "arguments")
    if is_option or (node.type == "keyword_argument" and parent.named_child_count > 1):
        comma = node.next_sibling if node.next_sibling and node.next_sibling.type == "," else node
        yield Edit(Kind.PART, node.start_byte, comma.end_byte, b"")
    elif node.type in CALLS and (method := node.children[0]).type in MEMBERS:
        owner, takes_arguments = method.children[0], bool(node.children[-1].named_children)
        is_chained = owner.type in CALLS and owner.children[0].type in MEMBERS
        is_last_step = parent.type == "await_expression" or (takes_arguments and "subscript" not in parent.type)
        if (is_chained and (parent.type in MEMBERS or is_last_step)) or _text(method.children[-1]) in TIDYING:
            yield Edit(Kind.PART, owner.end_byte, node.end_byte, b"")
    elif node.type == "jsx_attribute" and _is_component(parent):
        yield from [_edit(Kind.PART, node, b"")] * (_text(node.children[0]) not in (b"key", b"className", b"style"))
    elif node.type == "jsx_self_closing_element" and _is_component(node):
        yield _edit(Kind.PART, node, b"<></>")
    elif node.type == "jsx_element" and _is_component(opening := node.children[0]):
        inside = _text(node)[opening.end_byte - node.start_byte : node.children[-1].start_byte - node.start_byte]
        yield _edit(Kind.GUARD, node, b"<>%s</>" % inside)


def _constants(node: Node, prompt: str) -> Iterator[Edit]:
    if node.type in ("true", "false"):
        opposite = b"false" if node.type == "true" else b"true"
        yield _edit(Kind.CONSTANT, node, opposite.title() if _text(node).istitle() else opposite)
    elif node.type in ("integer", "float", "number") and node.is_named:
        is_an_index = node.parent and node.parent.type.startswith("subscript")  # another would only raise
        if not is_an_index and (number := other_number(_text(node).decode())):
            yield _edit(Kind.CONSTANT, node, number.encode())
    elif node.type in ("string_content", "string_fragment") and node.parent and (user := node.parent.parent):
        is_a_key = user.type.startswith("subscript") or user.child_by_field_name("key") == node.parent
        if user.type == "expression_statement" or is_a_key:
            return
        if is_sql(text := _text(node)):
            yield from (edit.moved(node.start_byte) for edit in sql_edits(text, prompt))
        elif is_asked_for(text, prompt) or user.type == "switch_case" or {*OPPOSITES} & {c.type for c in user.children}:
            yield _edit(Kind.CONSTANT, node, other_text(text))


def _walk(root: Node, skip: set[str] | frozenset[str] = frozenset()) -> Iterator[Node]:
    """In the order of the source. Python's test for being the main module is no part of a program's behaviour."""
    pending = [root]
    while pending:
        if (node := pending.pop()).type not in skip:
            is_main = node.type == "if_statement" and _text(node.children[1]).startswith(b"__name__")
            yield from [node] * (not is_main)
            pending += reversed(node.children[2 * is_main :])


def _is_a_condition(node: Node) -> bool:
    """The whole of one, which is flipped as such."""
    user = node.parent.parent if node.parent and node.parent.type == "parenthesized_expression" else node.parent
    kinds = ("if_statement", "elif_clause", "if_clause", "ternary_expression", "conditional_expression")
    return user is not None and user.type in kinds


def _within(node: Node, inner: str, outer: str) -> bool:
    """Whether only literals of the `inner` type lie between it and an `outer` one."""
    parent = node.parent
    while parent and parent.type in (inner, "pair"):
        parent = parent.parent
    return parent is not None and parent != node.parent and parent.type == outer


def _is_component(element: Node | None) -> bool:
    return element is not None and _text(element.child_by_field_name("name"))[:1].isupper()


def _text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def _edit(kind: Kind, node: Node, text: bytes) -> Edit:
    return Edit(kind, node.start_byte, node.end_byte, text)


PYTHON = Code(tree_sitter_python.language, b"pass", b"not ", b"False", 'print({}, end="")')
SCRIPT = (b";", b"!", b"false", "process.stdout.write({});")
JAVASCRIPT = Code(tree_sitter_typescript.language_tsx, *SCRIPT)  # its grammar takes in JavaScript's, and JSX
TYPESCRIPT = Code(tree_sitter_typescript.language_typescript, *SCRIPT, b"// @ts-nocheck\n")
LANGUAGES = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": Code(tree_sitter_typescript.language_tsx, *SCRIPT, TYPESCRIPT.unchecked),
}


def language_of(path: str) -> Code | None:
    return LANGUAGES.get(PurePosixPath(path).suffix.lower())
