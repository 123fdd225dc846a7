"""The part of a shell command that runs something, without the text that it only carries."""

import re
import shlex

from cohortlab.grading.code import lexer_for_program, lexer_named, without_comments

QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
HEREDOC = re.compile(
    r"""^(?P<head>[^\n]*?)(?<!<)<<-?[ ]*\\?(['"]?)(?P<end>[A-Za-z_][\w.-]*)\2(?P<tail>[^\n]*)\n"""
    r"""(?P<body>.*?)(?:^[ \t]*(?P=end)$|\Z)""",
    re.MULTILINE | re.DOTALL,
)
SEPARATOR = re.compile(r";|(?<![<>])&|\|\|")
LINE_BREAK = re.compile(r"\\\n|(?<=\|)\n")  # one that does not end the command
PIPELINE = re.compile(rf"(?:{QUOTED}|\\.|(?<!\|)\|(?!\|)|[<>]&|[^;&|\n])+", re.DOTALL)
STAGE = re.compile(rf"(?:{QUOTED}|\\.|[^|])+", re.DOTALL)
WRAPPERS = r"(?:sudo|env|xargs)(?: +-\S+)*|timeout +\S+"
LEAD = rf"[\s({{!]*(?:(?:if|then|elif|else|while|until|do|time|{WRAPPERS}|\w+=\S*) +(?:! *)?)*"
# These print, search for, store or record their text, which is therefore prose, unless it is piped into a program.
PRINTS = r"echo|printf|cat|tee"
CARRIES_TEXT = re.compile(
    rf"{LEAD}(?:{PRINTS}|[ef]?grep|rg|sed|true|:|git(?: +-\S+(?: +[^\s-]\S*)?)* +(?:commit|grep|log))(?!\S)"
)
FILTERS = re.compile(rf"{LEAD}(?:head|tail|wc|sort|uniq|less|base64|tr|cut|dd|apply_patch|patch)(?!\S)")
INLINE_PROGRAM = re.compile(rf"(?<=\s)(-c|-e|--eval)\s+({QUOTED})", re.DOTALL)
SHELL_C = rf"{LEAD}(?:\S*/)?(?:ba|z)?sh +(?:-\w+ +)*-\w*c +"
SUBSHELL = re.compile(rf"({SHELL_C})((?:{QUOTED}|\\.)+)(?!\S)", re.DOTALL)
OPEN_SUBSHELL = re.compile(rf"""\A{SHELL_C}(['"])(?!.*\1)""")
SKILL_PATH = re.compile(
    r"(?<!\S)\S*(?:\.(?:claude|agents|gemini|codex|cursor|config/opencode)/(?:skills|plugins)|\.cohortlab)/\S*"
)


def what_ran(command: str) -> str:
    """A here-document that is written to a file is left out: the file itself is evidence, if it was kept."""
    programs = []

    def lift(match: re.Match[str]) -> str:
        pipeline = OPEN_SUBSHELL.sub("", SEPARATOR.split(match["head"])[-1]) + SEPARATOR.split(match["tail"])[0]
        if readers := _programs_in(pipeline):
            programs.append(without_comments(match["body"], lexer_for_program(readers[0]) or lexer_named("postgresql")))
        return f"{match['head']}{match['tail']}"

    shell = LINE_BREAK.sub(" ", without_comments(HEREDOC.sub(lift, command), lexer_named("bash")))
    return "\n".join([SKILL_PATH.sub("", PIPELINE.sub(_simplify, shell)), *programs])


def _programs_in(pipeline: str) -> list[str]:
    """Its stages that act on their input, as opposed to passing it on or storing it."""
    return [stage for stage in STAGE.findall(pipeline) if not (CARRIES_TEXT.match(stage) or FILTERS.match(stage))]


def _simplify(pipeline: re.Match[str]) -> str:
    def simplify(stage: re.Match[str]) -> str:
        if carrier := CARRIES_TEXT.match(stage[0]):
            feeds = re.search(rf"({PRINTS})$", carrier[0]) and _programs_in(pipeline[0][stage.end() :])
            return stage[0] if feeds else carrier[0]
        if (inner := SUBSHELL.match(stage[0])) and not _programs_in(pipeline[0][stage.end() :]):
            return inner[1] + what_ran(shlex.split(inner[2])[0]) + stage[0][inner.end() :]
        if lexer := lexer_for_program(stage[0]):
            return INLINE_PROGRAM.sub(
                lambda inline: f"{inline[1]} {without_comments(inline[2][1:-1], lexer)}", stage[0]
            )
        return stage[0]

    return STAGE.sub(simplify, pipeline[0])
