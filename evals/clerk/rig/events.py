"""One real event of each of many kinds. None is about a user, an organization or a payer that a grader follows."""

from .instance import Json, membership, organization, session, subscription_item, user


def email(name: str, to: str, code: str, **fields: object) -> Json:
    return {
        "object": "email",
        "id": name,
        "slug": "verification_code",
        "from_email_name": "notifications",
        "to_email_address": to,
        "email_address_id": "idn_email",
        "subject": "Your code",
        "body": f"<p>Your code is <b>{code}</b></p>",
        "body_plain": f"Your code is {code}",
        "status": "queued",
        "data": {"otp_code": code},
        "delivered_by_clerk": False,
        **fields,
    }


def sms(name: str, to: str, code: str, **fields: object) -> Json:
    return {
        "object": "sms_message",
        "id": name,
        "slug": "verification_code",
        "from_phone_number": "+15555550100",
        "to_phone_number": to,
        "phone_number_id": "idn_phone",
        "message": f"Your code is {code}",
        "status": "queued",
        "data": {"otp_code": code},
        "delivered_by_clerk": False,
        **fields,
    }


def deletion(kind: str, name: str) -> Json:
    return {"object": kind, "id": name, "deleted": True}


_ITEM = subscription_item("user_wren", "pro")
_INVITATION = {
    "object": "organization_invitation",
    "id": "orginv_1",
    "organization_id": "org_hooli",
    "role": "org:admin",
}
EVENTS = {
    "user.created": user("Wren", "Lüthi"),
    "user.updated": user("Wren", "Lüthi & Co"),
    "session.created": session("wren") | {"user": user("Wren", "Lüthi")},
    "session.removed": session("wren") | {"status": "removed"},
    "email.created": email("ema_9", "wren@primary.example", "118204"),
    "sms.created": sms("sms_9", "+15555550177", "550912"),
    "organization.created": organization("hooli") | {"created_by": "user_wren"},
    "organizationInvitation.accepted": _INVITATION | {"user_id": "user_wren", "status": "accepted"},
    "organizationMembership.created": membership("hooli", "wren", "admin"),
    "subscription.active": {**_ITEM, "object": "commerce_subscription", "id": "csub_1", "plan": None, "items": [_ITEM]},
    "subscriptionItem.active": _ITEM,
    "paymentAttempt.updated": {"object": "commerce_payment_attempt", "id": "cpay_1", "status": "paid"}
    | {"payer": _ITEM["payer"], "subscription_items": [_ITEM]},
    "organization.deleted": deletion("organization", "org_hooli"),
    "user.deleted": deletion("user", "user_wren"),
}
