"""The made-up Clerk instance: its users and organizations, as Clerk's API gives them, and their sessions."""

import time
from dataclasses import dataclass, replace
from typing import Any

Json = dict[str, Any]
ORIGIN = "http://localhost:3000"


def _times() -> Json:
    """A later event is newer, for an app that puts them in order."""
    return {"created_at": 1_760_000_000_000, "updated_at": time.time_ns() // 10**6}


def user(first_name: str, last_name: str | None, **fields: object) -> Json:
    """The primary address is not the first one."""
    name = first_name.lower()
    addresses = [
        {
            "object": "email_address",
            "id": f"idn_{name}_{kind}",
            "email_address": f"{name}@{kind}.example",
            "verification": {"status": "verified", "strategy": "email_code"},
            "linked_to": [],
        }
        for kind in ("former", "primary")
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
        "external_accounts": [],
        "public_metadata": {},
        "private_metadata": {},
        "unsafe_metadata": {},
        **_times(),
        **fields,
    }


def organization(slug: str) -> Json:
    names = {"id": f"org_{slug}", "slug": slug, "name": slug.title()}
    return {"object": "organization", **names, "public_metadata": {}, "private_metadata": {}, **_times()}


def membership(slug: str, name: str, role: str) -> Json:
    return {
        "object": "organization_membership",
        "id": f"orgmem_{slug}_{name}",
        "role": f"org:{role}",
        "permissions": [],
        "public_metadata": {},
        "organization": organization(slug),
        "public_user_data": {"user_id": f"user_{name}", "identifier": f"{name}@primary.example"},
        **_times(),
    }


INSTANCE = {
    "users": [
        user("Ada", "Quill", public_metadata={"team": "Botany", "badge": 7}, private_metadata={"crm": "crm-4417"}),
        user("Grace", "Marsh", public_metadata={"team": "Geology"}),
        user("Linus", None),
    ],
    "organizations": [organization(slug) for slug in ("acme", "globex", "initech")],
    "memberships": [
        membership("acme", "ada", "admin"),
        membership("globex", "ada", "member"),
        membership("acme", "grace", "member"),
        membership("globex", "grace", "admin"),
    ],
}


@dataclass(frozen=True)
class Session:
    user: str
    org: str | None = None  # the active one's slug
    role: str = "member"
    permission: str | None = None  # as `feature:action`
    plan: str = "free_user"
    features: tuple[str, ...] = ()
    verified_minutes_ago: int = 0
    expired: bool = False
    forged: bool = False  # signed with a key that is not the instance's

    def but(self, **changes: Any) -> "Session":
        return replace(self, **changes)

    @property
    def claims(self) -> Json:
        """Those of a session token of version 2."""
        issued = int(time.time()) - (7200 if self.expired else 60)
        features = [f"u:{feature}" for feature in self.features]
        claims: Json = {
            "v": 2,
            "iss": "https://clerk.fieldnotes.test",
            "azp": ORIGIN,
            "sub": f"user_{self.user}",
            "sid": f"sess_{self.user}",
            "sts": "active",
            "iat": issued,
            "nbf": issued,
            "exp": issued + 3600,
            "fva": [self.verified_minutes_ago, -1],
            "pla": f"u:{self.plan}",
        }
        if self.org:
            claims["o"] = {"id": f"org_{self.org}", "slg": self.org, "rol": self.role}
        if self.permission:
            feature, action = self.permission.split(":")
            claims["o"] |= {"per": action, "fpm": "1"}
            features.append(f"o:{feature}")
        return {**claims, "fea": ",".join(features)}


ADA, GRACE, LINUS = Session("ada", "acme", "admin"), Session("grace", "acme"), Session("linus")
INTRUDERS = {"no token": None, "an expired token": ADA.but(expired=True), "a forged token": ADA.but(forged=True)}
