"""What a command does with its text, judged by its words."""

import re
from collections.abc import Sequence
from typing import Literal

# A printer's text is prose unless it is piped into a program, and a searcher's always is. A filter passes its input on.
Role = Literal["prints", "searches", "filters", "runs"]
ROLES: dict[str, Role] = {
    **dict.fromkeys(("echo", "printf", "cat", "tee"), "prints"),
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg", "sed", "true", ":"), "searches"),
    **dict.fromkeys(("git commit", "git grep", "git log"), "searches"),
    **dict.fromkeys(("head", "tail", "wc", "sort", "uniq", "less", "base64", "tr", "cut", "dd"), "filters"),
    **dict.fromkeys(("apply_patch", "patch"), "filters"),
}
# These run the command that follows them. Each has the letters of its options that take a value.
WRAPPERS = {"sudo": "ugChp", "env": "uC", "xargs": "InPLdaEs", "timeout": "sk", "nice": "n", "stdbuf": "ioe"}
WRAPPERS |= dict.fromkeys(("time", "command", "builtin", "exec", "nohup"), "")
WRAPPERS |= dict.fromkeys(("if", "then", "elif", "else", "while", "until", "do", "!", "{"), "")  # after a syntax error
SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)
SHELLS = ("sh", "bash", "zsh", "dash")


def name_of(word: str) -> str:
    return word.rpartition("/")[2].removeprefix("\\")


def role_of(words: Sequence[str]) -> tuple[Role, int]:
    """With the number of words up to the end of the program's name."""
    at = 0
    while at < len(words) and (name := name_of(words[at])) in WRAPPERS:
        at = _after_settings(words, at + 1, WRAPPERS[name])
    name = name_of(words[at]) if at < len(words) else ""
    if name == "find" and words.count("-exec") == 1:
        at = words.index("-exec") + 1
        name = name_of("".join(words[at : at + 1]))
    elif name == "git":
        at = _after_settings(words, at + 1, "cC")
        name = " ".join(["git", *words[at : at + 1]])
    return ROLES.get(name, "runs"), at + 1


def _after_settings(words: Sequence[str], at: int, with_value: str) -> int:
    while at < len(words) and SETTING.fullmatch(word := words[at]):
        at += 2 if len(word) == 2 and word[0] == "-" and word[1] in with_value else 1
    return at


def scripts_among(words: Sequence[str]) -> Sequence[int]:
    """Which words are shell code: that of a `bash -c`, wherever it stands, or those of an `eval`."""
    if words and words[0] == "eval":
        return range(1, len(words))
    at = 0
    while at < len(words):
        if name_of(words[at]) in SHELLS:
            first, at = at, at + 1
            while at < len(words) and (words[at].startswith("-") or re.fullmatch(r"-[a-z]*o", words[at - 1])):
                at += 1
            if at < len(words) and any(re.fullmatch(r"-\w+", word) and "c" in word for word in words[first:at]):
                return [at]
        else:
            at += 1
    return []
