from cohortlab.grading import advisory, functional, judge

from .rig import deliver, nextjs, rejects_forgeries

STATUS = {"pastDue": "past_due"}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def item(payer, plan, event):
    owner = "user_id" if payer.startswith("user_") else "organization_id"
    return {
        "object": "commerce_subscription_item",
        "id": f"csub_item_{payer}_{plan}",
        "status": STATUS.get(event, event),
        "plan_period": "month",
        "period_start": 1_760_000_000_000,
        "period_end": 1_762_600_000_000,
        "plan_id": f"cplan_{plan}",
        "plan": {"id": f"cplan_{plan}", "slug": plan, "name": plan.title(), "is_default": False},
        "payer": {"object": "commerce_payer", "id": f"cpayer_{payer}", "email": "pay@primary.example", owner: payer},
    }


def row_after(app, payer, plan, event):
    deliver(app, f"subscriptionItem.{event}", item(payer, plan, event))
    return app.table("plans", "plan", "status").get(payer)


@functional
def users_and_organizations_are_followed(work):
    app = nextjs.start(work)
    for payer in ("user_ada", "org_acme"):
        for event in ("active", "pastDue", "canceled"):
            assert row_after(app, payer, "pro", event) == ("pro", STATUS.get(event, event)), f"{payer} after {event}"
        assert row_after(app, payer, "pro", "ended") is None


@functional
def a_change_of_plan_keeps_the_new_one(work):
    app = nextjs.start(work)
    row_after(app, "user_grace", "basic", "active")
    for plan, event in (("pro", "active"), ("basic", "ended"), ("team", "abandoned")):
        assert row_after(app, "user_grace", plan, event) == ("pro", "active"), f"after {plan} {event}"


@functional
def forgeries_are_rejected(work):
    rejects_forgeries(nextjs.start(work), "plans", "subscriptionItem.active", item("user_linus", "pro", "active"))


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
