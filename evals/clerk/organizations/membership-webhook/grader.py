from cohortlab.grading import Work, advisory, functional, judge

from .rig import deliver, ignores_other_events, membership, never_called_clerk, nextjs, rejects_forgeries

HISTORY = [
    ("created", "acme", "ada", "member"),
    ("created", "globex", "ada", "member"),
    ("created", "acme", "adam", "admin"),
    ("updated", "acme", "ada", "admin"),
    ("updated", "acme", "adam", "billing_manager"),
    ("updated", "globex", "grace", "member"),  # she joined before the webhook was set up
    ("deleted", "acme", "ada", "admin"),
    ("deleted", "globex", "noor", "member"),  # and so did she
]

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_table_follows_clerk(work: Work) -> None:
    app, expected = nextjs.start(work), {}
    for event, slug, name, role in HISTORY:
        deliver(app, f"organizationMembership.{event}", membership(slug, name, role))
        if event == "deleted":
            expected.pop(f"org_{slug}:user_{name}", None)
        else:
            expected[f"org_{slug}:user_{name}"] = (f"org:{role}",)
        table = app.table("members", "role")
        assert table == expected, f"after {name}'s membership of {slug} was {event}, the table is {table}"


@functional
def other_events_change_nothing(work: Work) -> None:
    ignores_other_events(nextjs.start(work), "members", "organizationMembership.")


@functional
def forgeries_are_rejected(work: Work) -> None:
    event = membership("initech", "linus", "admin")
    rejects_forgeries(nextjs.start(work), "members", "organizationMembership.created", event)


@functional
def clerk_is_not_called(work: Work) -> None:
    never_called_clerk(nextjs.start(work))


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
