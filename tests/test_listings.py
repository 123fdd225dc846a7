"""What counts as a skill's entry in each agent's list. The forms are those of the agents' first requests."""

import pytest

from cohortlab.agents import Conversation, load_agent
from cohortlab.agents.listings import Listing
from cohortlab.lab.contexts import Context, Skill

PDF = Skill("pdf", "Reads <PDF> files & forms, and fills them in.", "Open the file first.")
LINES = Skill("lines", "Use it for:\n- pdf\n- csv", "Text.")


def claude(*entries):
    return "\n".join(
        ["The following skills are available for use with the Skill tool:\n", *entries, "</system-reminder>"]
    )


def codex(*entries):
    roots = "- `r0` = `/home/agent/.agents/skills`\n- `r1` = `/home/agent/.codex/skills/.system`"
    return "\n".join(["<skills_instructions>", roots, "### Available skills", *entries, "</skills_instructions>"])


def xml(place):
    return f"<skill>\n<name>pdf</name>\n<description>{PDF.description}</description>\n<location>{place}</location>"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (claude("- pdf", "- update-config: Configures."), ""),
        (claude(f"- pdf: {PDF.description} - When asked"), f"{PDF.description} - When asked"),
        (claude("- pdf: Open the file first."), ""),
        (claude("- pdf: Another skill of that name."), None),
        (claude("- update-config: Configures.", f"- pdf: {PDF.description}"), None),
        (claude(f"- lines: {LINES.description}"), None),
        (claude("- acme:pdf", "- pdf-tools") + "\n- pdf", None),
        (claude(f"- pdf:pdf-skill: {PDF.description}"), None),
        (codex("- pdf: (file: r0/pdf/SKILL.md)"), ""),
        (codex("- pdf (file: r0/pdf/SKILL.md)"), ""),
        (codex("- pdf: Reads <P (file: r0/pdf/SKILL.md)"), "Reads <P"),
        (codex("- pdf: (file: r1/pdf/SKILL.md)"), None),
        (xml("/home/agent/.gemini/skills/pdf/SKILL.md"), PDF.description),
        (xml("/opt/agent/node_modules/builtin/pdf/SKILL.md"), None),
        (xml("&lt;built-in&gt;"), None),
        (xml("bundled"), None),
        (xml("user"), PDF.description),
        (xml("\n/home/agent/.own/skills/pdf/SKILL.md\n").replace(">pdf<", ">\npdf\n<"), PDF.description),
        (xml("\n/opt/agent/node_modules/builtin/pdf/SKILL.md\n"), None),
        (f"* pdf - {PDF.description}", PDF.description),
        ("- pdf\nSee pdf for more.", None),
    ],
)
def test_only_an_entry_of_the_agents_own_list_counts(text, shown):
    entry = Listing(text, [Context("skill", (PDF, LINES))]).entry_of(PDF)
    assert (entry and entry.description) == shown


def test_codex_names_a_server_in_its_list_of_deferred_namespaces():
    """As release 0.177 does, in place of the description of its search."""
    listed = "<tools>\nDeferred tool namespaces:\n- goals: Goals.\n- mcp__acme_docs\n</tools>\n- mcp__other\n"
    names = [
        load_agent("codex").lists_server(Conversation(listed), "Do it.", name)
        for name in ("acme_docs", "acme", "other")
    ]
    assert names == [True, False, False]
