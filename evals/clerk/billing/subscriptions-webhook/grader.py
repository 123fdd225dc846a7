from cohortlab.grading import Work, advisory, functional, judge

from .rig import (
    App,
    Json,
    deliver,
    ignores_other_events,
    never_called_clerk,
    nextjs,
    rejects_forgeries,
    subscription_item,
)

STATUS = {"pastDue": "past_due", "freeTrialEnding": "active", "updated": "active"}  # where it is not the event's name

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def item(payer: str, plan: str, event: str) -> Json:
    return subscription_item(payer, plan, STATUS.get(event, event)) | {"id": f"csub_item_{payer}_{plan}"}


def row_after(app: App, payer: str, plan: str, event: str) -> tuple[str, str] | None:
    deliver(app, f"subscriptionItem.{event}", item(payer, plan, event))
    return app.table("plans", "plan", "status").get(payer)


@functional
def users_and_organizations_are_followed(work: Work) -> None:
    app = nextjs.start(work)
    row_after(app, "user_noor", "pro_plus", "active")
    for payer in ("user_ada", "org_acme"):
        for event in ("active", "pastDue", "active", "canceled"):
            expected = ("pro_plus", STATUS.get(event, event))
            assert row_after(app, payer, "pro_plus", event) == expected, f"{payer} after {event}"
        assert row_after(app, payer, "pro_plus", "ended") is None, f"{payer} after ended"
    assert app.table("plans", "plan", "status") == {"user_noor": ("pro_plus", "active")}


@functional
def an_ended_plan_goes_whatever_its_status(work: Work) -> None:
    app = nextjs.start(work)
    for payer, events in (("user_adam", ["active"]), ("org_initech", ["active", "pastDue"]), ("user_omar", [])):
        for event in events:
            row_after(app, payer, "basic", event)
        assert row_after(app, payer, "basic", "ended") is None, f"{payer} after {events} and ended"


@functional
def a_change_of_plan_keeps_the_new_one(work: Work) -> None:
    app = nextjs.start(work)
    changes = {
        "user_grace": ["basic active", "pro active", "basic ended"],
        "org_globex": ["pro_plus active", "pro_plus canceled", "pro active", "pro_plus ended"],
        "user_maya": ["basic active", "basic ended", "pro active"],
    }
    for payer, steps in changes.items():
        rows = [row_after(app, payer, *step.split()) for step in steps]
        assert rows[-1] == ("pro", "active"), f"after {steps} the row is {rows[-1]}"


@functional
def other_events_change_nothing(work: Work) -> None:
    app = nextjs.start(work)
    row_after(app, "user_ines", "pro", "active")
    for event in ("upcoming", "incomplete", "abandoned"):
        assert row_after(app, "user_ines", "team", event) == ("pro", "active"), f"after {event}"
    for event in ("freeTrialEnding", "updated"):
        assert row_after(app, "user_tomas", "team", event) is None, f"{event} made a row"
    ignores_other_events(app, "plans", "subscriptionItem.")


@functional
def forgeries_are_rejected(work: Work) -> None:
    rejects_forgeries(nextjs.start(work), "plans", "subscriptionItem.active", item("user_linus", "pro", "active"))


@functional
def clerk_is_not_called(work: Work) -> None:
    never_called_clerk(nextjs.start(work))


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
