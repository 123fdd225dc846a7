"""What the graders share: building an app, stand-ins for Clerk, and ways to call the app. See docs/clerk.md."""

from . import nextjs, vite
from .app import App, Screen, visible_text
from .deliveries import deliver, rejects_forgeries
from .instance import ADA, GRACE, INTRUDERS, LINUS, Session, membership, user

__all__ = [
    "ADA",
    "GRACE",
    "INTRUDERS",
    "LINUS",
    "App",
    "Screen",
    "Session",
    "deliver",
    "membership",
    "nextjs",
    "rejects_forgeries",
    "user",
    "visible_text",
    "vite",
]
