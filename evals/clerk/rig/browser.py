"""A browser with one tab, which runs the app's pages beside the stand-in for Clerk's script."""

from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from cohortlab.grading import Work

from .instance import ORIGIN, Json
from .sources import SLOW


@dataclass(frozen=True)
class Screen:
    """A page once its scripts have run."""

    text: str  # one of Clerk's components reads as its name in brackets
    headings: list[str]
    mounted: dict[str, Json]  # the props of each of Clerk's components that is on the page
    appearance: dict[str, Json]  # the settings that reach each of them; under "*", those that reach any component
    menu: dict[str, str | None]  # the user button's entries, in lower case, with the address of each link
    opened: dict[str, Json]  # the props of each of Clerk's modals and drawers that is open
    options: Json  # ClerkProvider's
    requests: list[Json]  # to the stubbed paths
    went: str | None  # the address to which the reader was taken
    errors: list[str]

    def __str__(self) -> str:
        return f"the page says {self.text[:200]!r}, led to {self.went}, and logged {self.errors[:2]}"

    def says(self, words: str) -> bool:
        """In any case."""
        return words.lower() in self.text.lower()


def own_path(address: str | None) -> str | None:
    """The path of an address, if it is one of the app's."""
    url = urlsplit(urljoin(ORIGIN, address))
    return (url.path.rstrip("/") or "/") if address and url.hostname == "localhost" else None


class Browser:
    """Each action returns what the page shows afterwards."""

    def __init__(self, work: Work) -> None:
        self._server = work.serve("node --experimental-vm-modules /tmp/rig/browser.mjs", 4020, timeout=SLOW)

    def open(self, path: str, cookies: list[str], session: Json | None, stubs: Json) -> Screen:
        return self._act("open", url=ORIGIN + path, cookies=cookies, session=session, stubs=stubs)

    def click(self, label: str) -> Screen:
        """A button, a link or an entry of the user button's menu."""
        return self._act("click", label=label)

    def choose(self, slug: str, component: str, prop: str) -> Screen:
        """Make an organization active in one of Clerk's components, whose `prop` says where that leads."""
        return self._act("choose", slug=slug, component=component, prop=prop)

    def subscribe(self) -> Screen:
        """Pay in the open checkout drawer."""
        return self._act("subscribe")

    def _act(self, action: str, **order: object) -> Screen:
        answer = self._server.post(action, json=order, timeout=SLOW)
        assert answer.status == 200, answer.json()
        return Screen(**answer.json())
