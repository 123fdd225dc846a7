from cohortlab.grading import advisory, functional, judge

from .rig import deliver, membership, nextjs, rejects_forgeries, user

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_table_follows_clerk(work):
    app = nextjs.start(work)
    deliver(app, "organizationMembership.created", membership("acme", "ada", "member"))
    deliver(app, "organizationMembership.created", membership("globex", "ada", "member"))
    deliver(app, "organizationMembership.updated", membership("acme", "ada", "admin"))
    deliver(app, "user.created", user("Maya", "Reed"))
    assert app.table("members", "role") == {"org_acme:user_ada": ("org:admin",), "org_globex:user_ada": ("org:member",)}
    deliver(app, "organizationMembership.deleted", membership("acme", "ada", "admin"))
    assert list(app.table("members")) == ["org_globex:user_ada"]


@functional
def forgeries_are_rejected(work):
    event = membership("initech", "linus", "admin")
    rejects_forgeries(nextjs.start(work), "members", "organizationMembership.created", event)


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
