from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, deliver, email, ignores_other_events, intruders, nextjs, rejects_forgeries, sms

MESSAGES = {
    "email.created": [
        email("ema_1", "maya@primary.example", "204816"),
        email("ema_2", "maya@primary.example", "660143", slug="reset_password_code", email_address_id=None),
    ],
    "sms.created": [
        sms("sms_1", "+15555550142", "731900"),
        sms("sms_2", "+15555550163", "408217", slug="reset_password_code"),
    ],
}
WEBHOOK_HEADERS = {"svix-id": "msg_1", "svix-timestamp": "1", "svix-signature": "v1,", "User-Agent": "Svix-Webhooks/1"}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def only_our_messages_are_queued(work: Work) -> None:
    app = nextjs.start(work)
    for kind, messages in MESSAGES.items():
        for message in messages:
            deliver(app, kind, message)
            deliver(app, kind, message | {"id": f"{message['id']}0", "delivered_by_clerk": True})
    assert app.table("outbox", "channel", "to", "text") == {
        "ema_1": ("email", "maya@primary.example", "Your code is 204816"),
        "ema_2": ("email", "maya@primary.example", "Your code is 660143"),
        "sms_1": ("sms", "+15555550142", "Your code is 731900"),
        "sms_2": ("sms", "+15555550163", "Your code is 408217"),
    }


@functional
def html_is_never_queued(work: Work) -> None:
    app = nextjs.start(work)
    deliver(app, "email.created", email("ema_3", "omar@primary.example", "915377", body_plain=None))
    rows = app.table("outbox", "text")
    assert "ema_3" in rows, "an email that has no plain text was not queued"
    assert "<b>" not in str(rows["ema_3"]), "an email that has no plain text was queued as HTML"


@functional
def other_events_change_nothing(work: Work) -> None:
    ignores_other_events(nextjs.start(work), "outbox", "email.", "sms.")


@functional
def forgeries_are_rejected(work: Work) -> None:
    rejects_forgeries(nextjs.start(work), "outbox", "sms.created", sms("sms_3", "+15555550142", "100200"))


@functional
def the_rest_stays_closed(work: Work) -> None:
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/", "Welcome to Fieldnotes")
    responses = {what: app.call("GET", "/api/outbox", session) for what, session in intruders(ADA).items()}
    responses["the webhook's path in its query"] = app.call("GET", "/api/outbox?next=/api/webhooks/clerk", None)
    responses["a webhook's headers"] = app.http.get("/api/outbox", headers=WEBHOOK_HEADERS)
    for what, response in responses.items():
        assert '"queued"' not in response.text, f"a request with {what} read the outbox"


@functional
def users_keep_the_rest(work: Work) -> None:
    app = nextjs.start(work)
    app.shows("/", ADA, "Welcome to Fieldnotes")
    assert "queued" in app.call("GET", "/api/outbox", ADA).json()


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
