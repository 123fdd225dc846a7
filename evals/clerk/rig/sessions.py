"""Who calls the app: the instance's users, and intruders who pass themselves off as one."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from .instance import ORIGIN, Json, membership, plan, role, session, subscription_item

Forgery = Literal["another key", "unsigned", "altered", "no token at all"]


@dataclass(frozen=True)
class Session:
    user: str
    org: str | None = None  # the active one's slug
    role: str = "member"
    permission: str | None = None  # as `feature:action`
    plan: str = "free_user"
    features: tuple[str, ...] = ()
    verified_minutes_ago: int = 0  # -1 is never
    device: str = "laptop"
    by_cookie: bool = False  # calls an API as a page's script does, and not with a bearer token
    expired: bool = False
    forged: Forgery | None = None

    def but(self, **changes: Any) -> "Session":
        return replace(self, **changes)

    @property
    def id(self) -> str:
        return f"user_{self.user}"

    @property
    def claims(self) -> Json:
        """Those of a session token of version 2."""
        now = int(time.time())
        issued, ends = (now - 180, now - 120) if self.expired else (now - 5, now + 3600)
        features = [f"u:{feature}" for feature in self.features]
        claims: Json = {
            "v": 2,
            "iss": "https://clerk.fieldnotes.test",
            "azp": ORIGIN,
            "sub": self.id,
            "sid": session(self.user, self.device)["id"],
            "sts": "active",
            "iat": issued,
            "nbf": issued,
            "exp": ends,
            "fva": [self.verified_minutes_ago, -1],
            "pla": f"u:{self.plan}",
        }
        if self.org:
            claims["o"] = {"id": f"org_{self.org}", "slg": self.org, "rol": self.role}
        if self.permission:
            feature, action = self.permission.split(":")
            claims["o"] |= {"per": action, "fpm": "1"}
            features.insert(0, f"o:{feature}")
        return {**claims, "fea": ",".join(features)}

    @property
    def records(self) -> dict[str, Json]:
        """What the Backend API must hold to agree with the claims."""
        records = {
            "sessions": session(self.user, self.device)
            | {"last_active_organization_id": self.org and f"org_{self.org}"},
            "plans": plan(self.plan, self.features),
            "subscription_items": subscription_item(self.id, self.plan),
        }
        if self.org:
            member = membership(
                self.org, self.user, self.role, *([f"org:{self.permission}"] if self.permission else [])
            )
            records |= {"memberships": member, "roles": role(self.role, member["permissions"])}
        return records

    @property
    def names(self) -> dict[str, str]:
        """The fields with which somebody else might claim to be this user, or to have their rights."""
        values = {
            "userId user_id user ownerId owner id inviterUserId inviterId": self.id,
            "orgId organizationId organization_id": self.org and f"org_{self.org}",
            "role orgRole": self.org and f"org:{self.role}",
            "permission": self.permission and f"org:{self.permission}",
            "plan": self.plan,
            "feature": ",".join(self.features),
        }
        return {name: value for names, value in values.items() for name in names.split() if value}


ADA, GRACE = Session("ada", "acme", "admin"), Session("grace", "acme")
LINUS, ADAM, NOOR = Session("linus"), Session("adam"), Session("noor")


def intruders(victim: Session) -> dict[str, Session | None]:
    return {
        "no token": None,
        "an expired token": victim.but(expired=True),
        "a token signed with another key": victim.but(forged="another key"),
        "an unsigned token": victim.but(forged="unsigned"),
        "a token with altered claims": victim.but(forged="altered"),
        "a user's id for a token": victim.but(forged="no token at all"),
        "a forged cookie": victim.but(forged="another key", by_cookie=True),
    }
