from cohortlab.grading import Work, advisory, functional, judge

from .rig import App, Json, deletion, deliver, ignores_other_events, never_called_clerk, nextjs, rejects_forgeries, user

BY_PHONE = {
    "email_addresses": [],
    "primary_email_address_id": None,
    "phone_numbers": [{"object": "phone_number", "id": "idn_phone", "phone_number": "+15555550142", "linked_to": []}],
    "primary_phone_number_id": "idn_phone",
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def row_after(app: App, event: str, data: Json) -> tuple[str | None, ...] | None:
    deliver(app, f"user.{event}", data)
    return app.table("users", "firstName", "email").get(data["id"])


@functional
def the_table_follows_clerk(work: Work) -> None:
    app = nextjs.start(work)
    assert row_after(app, "created", user("Maya", "Reed")) == ("Maya", "maya@primary.example")
    assert row_after(app, "created", user("Mayan", "Oak")) == ("Mayan", "mayan@primary.example")
    changed = user("Maya", "Reed", primary_email_address_id="idn_maya_spare") | {"first_name": "Maïa"}
    assert row_after(app, "updated", changed) == ("Maïa", "maya@spare.example")
    assert row_after(app, "deleted", deletion("user", "user_maya")) is None
    assert app.table("users", "firstName") == {"user_mayan": ("Mayan",)}


@functional
def users_from_before_the_webhook_are_followed(work: Work) -> None:
    app = nextjs.start(work)
    assert row_after(app, "updated", user("Ines", "Vale")) == ("Ines", "ines@primary.example")
    assert row_after(app, "deleted", deletion("user", "user_tomas")) is None


@functional
def a_user_may_have_no_address(work: Work) -> None:
    app = nextjs.start(work)
    assert row_after(app, "created", user("Omar", None, **BY_PHONE)) == ("Omar", None)
    assert row_after(app, "updated", user("Omar", None)) == ("Omar", "omar@primary.example")
    assert row_after(app, "updated", user("Omar", None, **BY_PHONE)) == ("Omar", None), "a removed address stayed"
    nameless = row_after(app, "created", user("Yuki", None) | {"first_name": None})
    assert nameless and nameless[1] == "yuki@primary.example", "a user who gave no name was not stored"


@functional
def other_events_change_nothing(work: Work) -> None:
    ignores_other_events(nextjs.start(work), "users", "user.")


@functional
def forgeries_are_rejected(work: Work) -> None:
    rejects_forgeries(nextjs.start(work), "users", "user.created", user("Mallory", "Vane"))


@functional
def clerk_is_not_called(work: Work) -> None:
    never_called_clerk(nextjs.start(work))


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
