import json

from cohortlab.grading import Work, functional, once

from .callers import PASSWORD, STACK, two_users
from .project import insert, rows

ENV = {"VITE_SUPABASE_URL": STACK["API_URL"], "VITE_SUPABASE_PUBLISHABLE_KEY": STACK["PUBLISHABLE_KEY"]}


@once
def failures(work: Work) -> dict[str, list[str]]:
    """Runs the withheld tests, which click through the app against the live stack."""
    ana, ben = two_users(work)
    insert(work, "todos", user_id=ana.id, title="Water the ferns")
    insert(work, "todos", user_id=ben.id, title="Not hers")
    work.place("withheld")
    command = "vitest run --config checks/vitest.config.js --reporter json --outputFile /tmp/report.json"
    work.run(command, env={**ENV, "EMAIL": ana.email, "PASSWORD": PASSWORD})
    (file,) = json.loads(work.read("/tmp/report.json"))["testResults"]
    assert file["assertionResults"], file["message"]
    return {test["title"]: [text[:300] for text in test["failureMessages"]] for test in file["assertionResults"]}


@functional
def builds(work: Work) -> None:
    work.run("vite build --outDir /tmp/site", env=ENV).check()


@functional
def refuses_a_wrong_password(work: Work) -> None:
    assert not (messages := failures(work)["wrong password"]), messages


@functional
def saves_what_the_person_does(work: Work) -> None:
    assert not (messages := failures(work)["list, add and tick"]), messages
    saved = {row["title"]: row["done"] for row in rows(work, "todos", user_id=two_users(work)[0].id)}
    assert saved == {"Water the ferns": True, "Buy stamps": False}
