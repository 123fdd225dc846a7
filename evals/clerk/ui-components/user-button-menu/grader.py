from cohortlab.grading import advisory, functional, judge, once

from .rig import ADA, vite

HELP = "help@fieldnotes.example"

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@once
def page(work):
    return vite.start(work).visit("/", ADA)


def entries(screen):
    return {item["label"].lower(): item for item in screen.mounted["UserButton"]["customMenuItems"]}


@functional
def the_menu_links_to_billing(work):
    assert "billing" in entries(page(work)), "the user button was given no such entry"
    assert entries(page(work))["billing"].get("href") == "/billing"


@functional
def the_menu_opens_the_help_panel(work):
    assert "get help" in entries(page(work)), "the user button was given no such entry"
    assert HELP not in page(work).text, "the panel is open from the start"
    screen = vite.start(work).visit("/", ADA, click="Get help")
    assert HELP in screen.text, screen


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
