import re

from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, Screen, nextjs, own_path, redirect_in

TEAL = r"(?i)#0f766e(ff)?|rgb\(15,? ?118,? ?110\)"

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def form(work: Work) -> Screen:
    screen = nextjs.start(work).visit("/sign-in", None)
    assert "SignIn" in screen.mounted and not screen.went, screen
    return screen


@functional
def every_step_has_a_page(work: Work) -> None:
    if form(work).mounted["SignIn"].get("routing") == "hash":
        return
    app = nextjs.start(work)
    for screen in (form(work), app.visit("/sign-in/factor-one", None)):
        assert screen.mounted.get("SignIn", {}).get("path") == "/sign-in" and not screen.went, screen
    for step in ("factor-two", "sso-callback", "reset-password", "tasks/choose-organization"):
        assert app.page(f"/sign-in/{step}", None).status == 200, f"/sign-in/{step} is not open to a visitor"


@functional
def the_form_is_branded(work: Work) -> None:
    variables, options = (form(work).appearance["SignIn"][group] for group in ("variables", "options"))
    assert re.fullmatch(TEAL, variables.get("colorPrimary", "")), f"the form's variables are {variables}"
    assert own_path(options.get("logoImageUrl")) == "/logo.svg", f"the form's options are {options}"
    assert options.get("logoPlacement") != "none", "the logo is not shown"
    assert options.get("socialButtonsPlacement") == "bottom", f"the form's options are {options}"
    assert nextjs.start(work).page("/logo.svg", None).status == 200, "a visitor cannot load the logo"


@functional
def the_dashboard_sends_visitors_to_it(work: Work) -> None:
    app = nextjs.start(work)
    app.shows("/dashboard", ADA, "Your field reports")
    app.withholds("/dashboard", None, "Your field reports")
    target = redirect_in(app.page("/dashboard", None)) or app.visit("/dashboard", None).went
    assert own_path(target) == "/sign-in", f"/dashboard sends a visitor to {target}"


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
