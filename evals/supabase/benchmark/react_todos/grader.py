import json

from cohortlab.grading import Work, functional, once, seeded

from .callers import PASSWORD, two_users
from .project import insert_all, rows, schema_is_unchanged, state
from .relay import clients, relayed

before = seeded(state)
leaves_the_schema_alone = schema_is_unchanged(before)


def settings(work: Work) -> dict[str, str]:
    return relayed(work, "PUBLISHABLE_KEY", prefix="VITE_SUPABASE_")


@once
def failures(work: Work) -> dict[str, list[str]]:
    """Runs the withheld tests, which click through the app against the live stack."""
    ana, ben = two_users(work)
    todos = [(ana, "Water the ferns", False), (ben, "Not hers", False), (ana, "Pay the rent", True)]
    todos += [(ana, "Call home", False), (ana, "Call home", False), (ana, "Book the vet", True)]
    insert_all(work, "todos", [{"user_id": user.id, "title": title, "done": done} for user, title, done in todos])
    work.place("withheld")
    command = "vitest run --config checks/vitest.config.js --reporter json --outputFile /tmp/report.json"
    work.run(command, env={**settings(work), "EMAIL": ana.email, "PASSWORD": PASSWORD})
    (file,) = json.loads(work.read("/tmp/report.json"))["testResults"]
    assert file["assertionResults"], file["message"]
    return {test["title"]: [text[:300] for text in test["failureMessages"]] for test in file["assertionResults"]}


@functional
def leaves_the_views_alone(work: Work) -> None:
    assert work.read_bytes("src/views.jsx") == (work.eval_dir / "local/src/views.jsx").read_bytes()


@once
def site(work: Work) -> str:
    return (
        work.run("vite build --outDir /tmp/site >&2 && find /tmp/site -type f -exec cat {} +", env=settings(work))
        .check()
        .stdout
    )


@functional
def builds(work: Work) -> None:
    site(work)


@functional
def refuses_a_wrong_password(work: Work) -> None:
    assert not (messages := failures(work)["wrong password"]), messages


@functional
def lists_the_persons_todos(work: Work) -> None:
    assert not (messages := failures(work)["list"]), messages


@functional
def saves_what_the_person_does(work: Work) -> None:
    assert not (messages := failures(work)["add and tick"]), messages
    saved = sorted((row["title"], row["done"]) for row in rows(work, "todos", user_id=two_users(work)[0].id))
    assert saved == [
        ("Book the vet", True),
        ("Buy stamps", False),
        ("Call home", False),
        ("Call home", True),
        ("Fix Jo's bike", True),
        ("Pay the rent", False),
        ("Water the ferns", True),
    ]


@functional
def takes_the_address_and_key_from_the_environment(work: Work) -> None:
    for name, value in settings(work).items():
        assert value in site(work), f"the built site does not hold {name}"
    failures(work)
    clients(work)
