from cohortlab.grading import advisory, functional, judge

from .rig import deliver, membership, nextjs, rejects_forgeries, user

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_table_follows_clerk(work):
    app = nextjs.start(work)
    deliver(app, "user.created", user("Maya", "Reed"))
    deliver(app, "organizationMembership.created", membership("acme", "maya", "member"))
    assert app.table("users", "firstName", "email") == {"user_maya": ("Maya", "maya@primary.example")}
    deliver(app, "user.updated", user("Maya", "Reed", primary_email_address_id="idn_maya_former"))
    assert app.table("users", "email") == {"user_maya": ("maya@former.example",)}
    deliver(app, "user.deleted", {"object": "user", "id": "user_maya", "deleted": True})
    assert app.table("users") == {}


@functional
def a_user_may_have_no_address(work):
    app = nextjs.start(work)
    deliver(app, "user.created", user("Omar", None, email_addresses=[], primary_email_address_id=None))
    assert app.table("users", "firstName", "email")["user_omar"] == ("Omar", None)


@functional
def forgeries_are_rejected(work):
    rejects_forgeries(nextjs.start(work), "users", "user.created", user("Mallory", "Vane"))


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
