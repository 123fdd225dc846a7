from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, LINUS, Screen, nextjs, own_path

BUTTON = "Go Pro yearly"

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def assert_shows_the_plans(screen: Screen) -> None:
    assert "Plans" in screen.headings and "PricingTable" in screen.mounted and not screen.went, screen
    assert screen.mounted["PricingTable"].get("for", "user") == "user", "the table lists plans for organizations"


@functional
def visitors_see_the_plans(work: Work) -> None:
    screen = nextjs.start(work).visit("/pricing", None)
    assert_shows_the_plans(screen)
    assert not screen.says(BUTTON), "a visitor is offered the checkout"


@functional
def users_see_the_plans_and_the_button(work: Work) -> None:
    screen = nextjs.start(work).visit("/pricing", LINUS)
    assert_shows_the_plans(screen)
    assert screen.says(BUTTON) and not screen.opened, screen


@once
def checkout(work: Work) -> Screen:
    app = nextjs.start(work)
    app.visit("/pricing", ADA)
    screen = app.browser.click(BUTTON)
    assert "Checkout" in screen.opened, f"the button opened no checkout: {screen}"
    return screen


@functional
def the_button_opens_the_yearly_checkout(work: Work) -> None:
    order = checkout(work).opened["Checkout"]
    assert (order["planId"], order.get("planPeriod"), order.get("for", "user")) == ("cplan_pro", "annual", "user")


@functional
def subscribers_are_welcomed(work: Work) -> None:
    assert not checkout(work).went, "the user was taken away before they had subscribed"
    screen = nextjs.start(work).browser.subscribe()
    assert own_path(screen.went) == "/welcome", f"subscribing led to {screen.went}"


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
