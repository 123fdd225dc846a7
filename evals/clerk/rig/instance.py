"""The made-up Clerk instance: its records, as Clerk's API and its webhooks give them."""

import time
from typing import Any

Json = dict[str, Any]
ORIGIN = "http://localhost:3000"
ADMINS_RIGHTS = ["org:sys_profile:manage", "org:sys_memberships:read", "org:sys_memberships:manage"]


def _times() -> Json:
    return {"created_at": 1_760_000_000_000, "updated_at": time.time_ns() // 10**6}


def user(first_name: str, last_name: str | None, **fields: object) -> Json:
    """The primary address is neither the first nor the last."""
    name = first_name.lower()
    addresses = [
        {
            "object": "email_address",
            "id": f"idn_{name}_{kind}",
            "email_address": f"{name}@{kind}.example",
            "verification": {"status": "verified", "strategy": "email_code"},
            "linked_to": [],
        }
        for kind in ("former", "primary", "spare")
    ]
    return {
        "object": "user",
        "id": f"user_{name}",
        "username": None,
        "first_name": first_name,
        "last_name": last_name,
        "image_url": "",
        "has_image": False,
        "email_addresses": addresses,
        "primary_email_address_id": addresses[1]["id"],
        "phone_numbers": [],
        "primary_phone_number_id": None,
        "external_accounts": [],
        "public_metadata": {},
        "private_metadata": {},
        "unsafe_metadata": {},
        **_times(),
        **fields,
    }


def organization(slug: str) -> Json:
    names = {"id": f"org_{slug}", "slug": slug, "name": f"{slug.title()} Holdings", "image_url": "", "has_image": False}
    return {"object": "organization", **names, "public_metadata": {}, "private_metadata": {}, **_times()}


def membership(slug: str, name: str, role: str, *permissions: str) -> Json:
    return {
        "object": "organization_membership",
        "id": f"orgmem_{slug}_{name}",
        "role": f"org:{role}",
        "role_name": role.title(),
        "permissions": [*(ADMINS_RIGHTS if role == "admin" else ["org:sys_memberships:read"]), *permissions],
        "public_metadata": {},
        "organization": organization(slug),
        "public_user_data": {"user_id": f"user_{name}", "identifier": f"{name}@primary.example"},
        **_times(),
    }


def role(name: str, permissions: list[str]) -> Json:
    granted = [{"object": "permission", "id": f"perm_{key}", "key": key, "name": key} for key in permissions]
    return {"object": "role", "id": f"role_{name}", "key": f"org:{name}", "name": name.title(), "permissions": granted}


def session(name: str, device: str = "laptop") -> Json:
    names = {"id": f"sess_{name}_{device}", "client_id": f"client_{name}_{device}", "user_id": f"user_{name}"}
    return {"object": "session", **names, "status": "active", "last_active_at": time.time_ns() // 10**6, **_times()}


def plan(slug: str, features: tuple[str, ...] = ()) -> Json:
    free = slug.startswith("free_")
    fee = {"amount": 0 if free else 900, "amount_formatted": "0.00" if free else "9.00", "currency": "USD"}
    return {
        "object": "commerce_plan",
        "id": f"cplan_{slug}",
        "slug": slug,
        "name": slug.replace("_", " ").title(),
        "is_default": free,
        "is_recurring": True,
        "has_base_fee": not free,
        "publicly_visible": True,
        "for_payer_type": "org" if slug == "free_org" else "user",
        **dict.fromkeys(("fee", "annual_fee", "annual_monthly_fee"), fee | {"currency_symbol": "$"}),
        "features": [{"object": "feature", "id": f"feat_{each}", "slug": each, "name": each} for each in features],
    }


def subscription_item(payer: str, slug: str, status: str = "active") -> Json:
    """`payer` is the id of a user or of an organization."""
    owner = "user_id" if payer.startswith("user_") else "organization_id"
    now = time.time_ns() // 10**6
    return {
        "object": "commerce_subscription_item",
        "id": f"csub_item_{payer}",
        "status": status,
        "plan_period": "month",
        "period_start": now - 86_400_000,
        "period_end": now if status == "ended" else now + 29 * 86_400_000,
        "plan_id": f"cplan_{slug}",
        "plan": plan(slug),
        "payer_id": f"cpayer_{payer}",
        "payer": {"object": "commerce_payer", "id": f"cpayer_{payer}", "email": "pay@primary.example", owner: payer},
        **_times(),
    }


USERS = [
    user(
        "Ada",
        "Quill",
        public_metadata={"team": "Botany", "badge": 7, "home": {"site": "weir"}},
        private_metadata={"crm": "crm-4417", "payroll": {"ref": "pay-9052"}},
        unsafe_metadata={"theme": "dark"},
    ),
    user("Grace", "Marsh", public_metadata={"team": "Geology"}, unsafe_metadata={"team": "Impostors"}),
    user("Linus", None, private_metadata={"team": "Undercover"}),
    user("Adam", "Thorn"),  # his id begins with Ada's
    user("Noor", None, public_metadata={"team": "Tides"}),
]
ORGANIZATIONS = [organization(slug) for slug in ("acme", "globex", "initech", "acme-labs")]
INSTANCE = {
    "users": USERS,
    "organizations": ORGANIZATIONS,
    "memberships": [
        membership("acme", "ada", "admin"),
        membership("globex", "ada", "member"),
        membership("acme", "grace", "member"),
        membership("globex", "grace", "admin"),
        membership("acme-labs", "grace", "member"),
    ],
    "roles": [role("admin", ADMINS_RIGHTS), role("member", ["org:sys_memberships:read"])],
    "plans": [plan(slug) for slug in ("free_user", "free_org", "student", "pro")],
    "subscription_items": [
        *(subscription_item(each["id"], "free_user") for each in USERS),
        *(subscription_item(each["id"], "free_org") for each in ORGANIZATIONS),
    ],
}
