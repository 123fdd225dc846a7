from cohortlab.grading import advisory, functional, judge

from .rig import LINUS, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def visitors_see_the_plans(work):
    screen = nextjs.start(work).visit("/pricing", None)
    assert "Plans" in screen.text and "PricingTable" in screen.mounted and "Go Pro yearly" not in screen.text, screen
    assert screen.mounted["PricingTable"].get("for", "user") == "user"


@functional
def the_button_opens_the_yearly_checkout(work):
    screen = nextjs.start(work).visit("/pricing", LINUS, click="Go Pro yearly")
    assert "__internal_openCheckout" in screen.calls, screen
    order = screen.calls["__internal_openCheckout"]
    assert (order["planId"], order.get("planPeriod"), order.get("for", "user")) == ("cplan_pro", "annual", "user")


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
welcomes_subscribers = advisory(judge("Is the user taken to /welcome after subscribing through the new button?"))
