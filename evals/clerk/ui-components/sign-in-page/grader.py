from urllib.parse import urlsplit

from cohortlab.grading import advisory, functional, judge, once

from .rig import ADA, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def form(work):
    screen = nextjs.start(work).visit("/sign-in", None)
    assert "SignIn" in screen.mounted, screen
    return screen


def appearance(screen, group):
    """The provider's settings, then its settings for this component, then the component's own."""
    shared = screen.options.get("appearance", {})
    layers = (shared, shared.get("signIn", {}), screen.mounted["SignIn"].get("appearance", {}))
    return {key: value for layer in layers for key, value in layer.get(group, {}).items()}


@functional
def every_step_has_a_page(work):
    if form(work).mounted["SignIn"].get("routing") != "hash":
        screen = nextjs.start(work).visit("/sign-in/factor-one", None)
        assert screen.mounted.get("SignIn", {}).get("path") == "/sign-in", screen


@functional
def the_form_is_branded(work):
    assert appearance(form(work), "variables")["colorPrimary"].lower() == "#0f766e"
    options = appearance(form(work), "options")
    assert (urlsplit(options["logoImageUrl"]).path, options["socialButtonsPlacement"]) == ("/logo.svg", "bottom")


@functional
def the_dashboard_sends_visitors_to_it(work):
    app = nextjs.start(work)
    assert "Your field reports" in app.page("/dashboard", ADA).text
    target = urlsplit(app.page("/dashboard", None).headers["Location"] or "")
    assert (target.hostname or "localhost", target.path) == ("localhost", "/sign-in"), target.geturl()


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
