"""A React app made with Vite, in the same three steps as a Next.js one."""

from cohortlab.grading import Work, once

from .app import App
from .sources import SLOW, prepare


@once
def type_check(work: Work) -> None:
    prepare(work, "vite")
    work.run("/node_modules/.bin/tsc --noEmit", timeout=SLOW).check()


@once
def build(work: Work) -> None:
    type_check(work)
    work.run("/node_modules/.bin/vite build --outDir dist", timeout=SLOW).check()


@once
def start(work: Work) -> App:
    build(work)
    return App(work, "/node_modules/.bin/vite preview --outDir dist --host 127.0.0.1 --port 3000")
