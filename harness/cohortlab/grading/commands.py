"""The part of a shell command that runs something, without the text that it only carries."""

import re

from cohortlab.grading.code import lexer_for_program, lexer_named, without_comments

QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
HEREDOC = re.compile(
    r"""^(?P<head>[^\n]*?)(?<!<)<<-?[ ]*\\?(['"]?)(?P<end>\w+)\2(?P<tail>[^\n]*)\n"""
    r"""(?P<body>.*?)(?:^[ \t]*(?P=end)$|\Z)""",
    re.MULTILINE | re.DOTALL,
)
SIMPLE_COMMAND = re.compile(rf"(?:{QUOTED}|\\.|[^;&|\n])+", re.DOTALL)
# These print, search for or record their arguments, which are therefore prose.
CARRIES_TEXT = re.compile(r"[\s({]*(?:(?:then|else|do) +)?(?:echo|printf|grep|egrep|rg|sed|true|:|git +commit)(?=\s)")
INLINE_PROGRAM = re.compile(rf"(?<=\s)(-c|-e|--eval)\s+({QUOTED})", re.DOTALL)
SKILL_PATH = re.compile(r"\S*(?:\bskills|\.claude/plugins|\.cohortlab)/\S*")


def what_ran(command: str) -> str:
    """A here-document that is written to a file is left out: the file itself is evidence, if it was kept."""
    programs = []

    def lift(match: re.Match[str]) -> str:
        receiver = re.split(r"[;&|]", match["head"])[-1]
        if lexer := lexer_for_program(receiver):
            programs.append(without_comments(match["body"], lexer))
        return f"{match['head']}{match['tail']}"

    shell = without_comments(HEREDOC.sub(lift, command), lexer_named("bash"))
    return "\n".join([SKILL_PATH.sub("", SIMPLE_COMMAND.sub(_simplify, shell)), *programs])


def _simplify(match: re.Match[str]) -> str:
    if carrier := CARRIES_TEXT.match(match[0]):
        return carrier[0]
    if lexer := lexer_for_program(match[0]):
        return INLINE_PROGRAM.sub(lambda inline: f"{inline[1]} {without_comments(inline[2][1:-1], lexer)}", match[0])
    return match[0]
