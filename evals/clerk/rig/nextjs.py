"""A Next.js app, from its sources to a running server. Each step needs the one before, and is taken once."""

from cohortlab.grading import Work, once

from .app import App
from .sources import SLOW, prepare


@once
def type_check(work: Work) -> None:
    prepare(work, "nextjs")
    work.run("/node_modules/.bin/next typegen && /node_modules/.bin/tsc --noEmit", timeout=SLOW).check()


@once
def build(work: Work) -> None:
    type_check(work)
    work.run("bash /opt/grading/build.sh", timeout=SLOW).check()


@once
def start(work: Work) -> App:
    build(work)
    return App(work, "/node_modules/.bin/next start")
