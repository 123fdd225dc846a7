"""What a label or a name says of skills and MCP: `Opus (skills, no MCP)`, `scores-mcp-off.json`, `noSkills`."""

import re

PART = r"(?:skills?|mcps?)"
SPACE = r"[\s_-]*+"
FILLER = rf"(?:(?:the|an?|any|using|use|agent|clerk|clerk's|supabase){SPACE}){{0,3}}"
BEFORE = rf"(?:no[nt]?|neither|without|w/o|wo|sans|minus|except|exclud(?:e|ing)|excl\.?|disabled?){SPACE}{FILLER}"
AND = rf"{SPACE}(?:n?or|and|&|/){SPACE}{FILLER}"
AFTER = (
    rf"{SPACE}(?:(?:server|tools){SPACE})?(?:[:=(]\s*+)?(?:turned{SPACE})?"
    rf"(?:(?:off|disabled|false|free|less|none|removed|not{SPACE}(?:used|enabled))|no(?!{SPACE}[a-z])|(?<=[:=])0(?!\d))"
)
# A word starts and ends at anything but a letter, or where a capital follows a small letter.
EDGE = r"(?-i:(?<![A-Za-z])|(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))"
MENTION = re.compile(
    rf"{EDGE}(?:(?P<lacks>{PART}{AFTER}|{BEFORE}{PART}(?:{AND}{PART})?)|(?:with)?{PART}){EDGE}", re.IGNORECASE
)


def signs_in(text: str) -> set[tuple[str, bool]]:
    """Each mention of `skill` or `mcp`, with whether it is said to be there."""
    return {
        (part.lower(), not mention["lacks"])
        for mention in MENTION.finditer(text)
        for part in re.findall("skill|mcp", mention[0], re.IGNORECASE)
    }


def without_denial_of_skills(name: str) -> str:
    """`opus-no-skills-high` is the other arm of `opus-high`."""
    for mention in MENTION.finditer(name):
        if signs_in(mention[0]) == {("skill", False)}:
            before, after = name[: mention.start()].rstrip(" _-("), name[mention.end() :].removeprefix(")")
            return (before + after if before else after.lstrip(" _-")) or name
    return name
