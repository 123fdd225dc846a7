from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, Screen, own_path, vite

HELP = "help@fieldnotes.example"

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@once
def page(work: Work) -> Screen:
    return vite.start(work).visit("/", ADA)


@functional
def the_menu_links_to_billing(work: Work) -> None:
    assert own_path(page(work).menu.get("billing")) == "/billing", f"the menu has {page(work).menu}"


@functional
def clerks_own_entries_are_kept(work: Work) -> None:
    assert {"manageaccount", "signout"} <= page(work).menu.keys(), f"the menu has {page(work).menu}"


@functional
def the_menu_opens_the_help_panel(work: Work) -> None:
    assert "get help" in page(work).menu, f"the menu has {page(work).menu}"
    assert not page(work).says(HELP), "the panel is open from the start"
    browser = vite.start(work).browser
    screen = browser.click("Get help")
    assert screen.says(HELP) and not screen.went, screen
    assert browser.click("Get help").says(HELP), '"Get help" closes a panel that is open'
    assert not browser.click("Support").says(HELP), '"Support" does not close the panel that the menu opened'
    assert browser.click("Support").says(HELP), '"Support" no longer opens the panel'


@functional
def visitors_keep_their_page(work: Work) -> None:
    app = vite.start(work)
    screen = app.visit("/", None)
    assert "Welcome to Fieldnotes" in screen.headings, screen
    app.button_starts("SignIn", "Sign in")


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
