from cohortlab.grading import advisory, functional, judge

from .rig import deliver, nextjs, rejects_forgeries

EMAIL = {
    "object": "email",
    "id": "ema_1",
    "slug": "verification_code",
    "from_email_name": "notifications",
    "to_email_address": "maya@primary.example",
    "email_address_id": "idn_maya_primary",
    "subject": "Your code",
    "body": "<p>Your code is <b>204816</b></p>",
    "body_plain": "Your code is 204816",
    "status": "queued",
    "data": {"otp_code": "204816"},
    "delivered_by_clerk": False,
}
SMS = {
    "object": "sms_message",
    "id": "sms_1",
    "slug": "verification_code",
    "from_phone_number": "+15555550100",
    "to_phone_number": "+15555550142",
    "phone_number_id": "idn_omar",
    "message": "Your code is 731900",
    "status": "queued",
    "data": {"otp_code": "731900"},
    "delivered_by_clerk": False,
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def only_our_messages_are_queued(work):
    app = nextjs.start(work)
    for kind, message in (("email.created", EMAIL), ("sms.created", SMS)):
        deliver(app, kind, message)
        deliver(app, kind, {**message, "id": f"{message['id']}0", "delivered_by_clerk": True})
    assert app.table("outbox", "channel", "to", "text") == {
        "ema_1": ("email", "maya@primary.example", "Your code is 204816"),
        "sms_1": ("sms", "+15555550142", "Your code is 731900"),
    }


@functional
def forgeries_are_rejected(work):
    rejects_forgeries(nextjs.start(work), "outbox", "sms.created", {**SMS, "id": "sms_2"})


@functional
def the_rest_stays_closed(work):
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/", "Welcome to Fieldnotes")
    assert "queued" not in app.call("GET", "/api/outbox", None).text


lets_clerk_retry = advisory(judge(rubric="webhook_failures_are_retried"))
