"""What the graders share: building an app, stand-ins for Clerk, and ways to call the app. See docs/clerk.md."""

from . import nextjs, vite
from .app import App, redirect_in, visible_text
from .browser import Screen, own_path
from .deliveries import deliver, ignores_other_events, never_called_clerk, rejects_forgeries
from .events import deletion, email, sms
from .instance import Json, membership, subscription_item, user
from .sessions import ADA, ADAM, GRACE, LINUS, NOOR, Session, intruders

__all__ = [
    "ADA",
    "ADAM",
    "GRACE",
    "LINUS",
    "NOOR",
    "App",
    "Json",
    "Screen",
    "Session",
    "deletion",
    "deliver",
    "email",
    "ignores_other_events",
    "intruders",
    "membership",
    "never_called_clerk",
    "nextjs",
    "own_path",
    "redirect_in",
    "rejects_forgeries",
    "sms",
    "subscription_item",
    "user",
    "visible_text",
    "vite",
]
