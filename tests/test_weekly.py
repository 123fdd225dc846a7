import datetime
import json
import shutil
import threading
import uuid

import pytest

from cohortlab.results.jobs import Job, all_jobs
from cohortlab.weekly.pruning import prune_snapshots, split
from labs import ASK, REPO, WRITE_42, until
from provider import KEY, Reply, says
from records import cell, write_run
from sdks import commit_all, git

NOW = datetime.datetime.now(datetime.UTC)


def weekly_lab(lab, command=WRITE_42, suite="", settings="", reps=1):
    """Its newest releases are a second pinned cohort, so that they are known."""
    lab.suite(f"{suite}\n[experiments.sh]\nagent = 'command'\nreps = {reps}\ncommand = {json.dumps(command)}")
    lab.eval()
    shutil.copytree(lab.root / "cohorts/2026w39", lab.root / "cohorts/next")
    lab.write({"weekly.toml": f"cohort = '2026w39'\nconcurrency = 1\n{settings}\n[latest]\ncohort = 'next'"})


def verdict(lab, *args, code=0):
    return json.loads(lab.cli("weekly", "--json", *args, code=code).stdout)


@pytest.fixture
def webhook(provider):
    """What the provider was sent at /hook."""
    provider.respond = lambda request: Reply(b"{}") if request.path == "/hook" else says(request)
    return lambda: [request.json for request in provider.requests if request.path == "/hook"]


def test_a_missing_key_is_a_failure_that_reaches_the_webhook(starter, provider, webhook):
    starter.write({"keys/COHORTLAB_WEBHOOK_URL": f"\ufeff{provider.url}/hook\r\n".encode()})
    assert "needs ANTHROPIC_API_KEY" in starter.cli("weekly", "--secrets", "keys", code=2).stdout
    (sent,) = webhook()
    assert sent["verdict"] == "failed" and "ANTHROPIC_API_KEY" in sent["cause"]
    assert not (starter.root / "RESULTS.md").exists()
    starter.env = provider.env  # a key in the shell would not reach the container
    assert "--secrets DIR" in starter.refuses("scheduler", "start")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("schedule = 'Monday'", "schedule: must be the five fields"),
        ("timezone = 'Paris'", "timezone: must name a time zone"),
        ("budget = 5", "Did you mean 'budget_usd'"),
        ("[latest]\ncontext = 'mcp'", "latest.context: 'mcp' is not in the matrix"),
    ],
)
def test_a_wrong_setting_is_named(starter, settings, message):
    starter.write({"weekly.toml": settings})
    done = starter.cli("weekly", code=2)
    assert "weekly.toml" in done.stdout + done.stderr and message in done.stdout + done.stderr


def test_missed_weeks_are_made_up_once(starter):
    """With no key, each job that starts fails at once."""
    starter.write({"weekly.toml": f"schedule = '0 3 * * {(NOW.isoweekday() + 3) % 7}'"})
    assert "first scheduled job is due" in starter.cli("weekly", "--if-due").stderr
    assert not all_jobs(starter.root, False)
    a_month_ago = NOW - datetime.timedelta(days=30)
    starter.write({"results/.weekly/scheduled.json": json.dumps({"since": a_month_ago.isoformat()})})
    Job(started_at=a_month_ago, verdict="passed").save(starter.root)
    starter.cli("weekly", "--if-due", code=2)
    starter.cli("weekly", "--if-due")
    assert [job.verdict for job in all_jobs(starter.root, False)] == ["passed", "failed"]


def test_pruning_keeps_results_and_each_cells_last_passing_work(lab):
    def save(run, trials):
        trials = [each | {"artifacts": f"trials/{each['eval']}/{each['rep']}"} for each in trials]
        write_run(lab, run, trials)
        lab.write({f"results/{run}/{t['artifacts']}/{f}": "" for t in trials for f in ("work.json", "snapshot.tar")})

    jobs = [Job(started_at=NOW + datetime.timedelta(weeks=week)) for week in range(4)]
    for job, passes in zip(jobs, (2, 1, 0), strict=False):  # the last job ran nothing
        save(job.run("pinned"), cell(passes, 2, eval="fading") + cell(1, 1, eval="steady"))
    save("mine", cell(0, 1))
    prune_snapshots(lab.root, *split(lab.root, jobs, keep=1))
    left = {(path.parts[-5], "/".join(path.parts[-3:-1])) for path in lab.root.glob("results/**/snapshot.tar")}
    newest = {(jobs[2].run("pinned"), name) for name in ("fading/1", "fading/2", "steady/1")}
    assert left == {*newest, (jobs[1].run("pinned"), "fading/1"), ("mine", "task/1")}
    assert len(list(lab.root.glob("results/*/results.json"))) == 4


def affected_by(lab, path):
    """The evals that a new file reaches, and the run to hold them against."""
    lab.write({path: "new"})
    git(lab.root, "add", path)
    found = json.loads(lab.cli("affected", "HEAD", "--json").stdout)
    git(lab.root, "rm", "--force", path)
    return [key.partition("/")[2] for key in found["evals"]], found["against"]


def test_a_pull_request_reaches_the_evals_whose_files_it_changes(starter):
    commit_all(starter.root)
    usual = {"suite": "starter", "experiment": "sonnet"}
    write_run(starter, "real", cell(1, 1, eval="search_api", **usual))
    write_run(starter, "play", cell(1, 1, eval="sales_report", rehearsal=True, **usual))
    write_run(starter, "unlike", cell(1, 1, eval="search_api", suite="starter", experiment="another"))
    assert affected_by(starter, "notes.md") == ([], None)
    assert affected_by(starter, "evals/starter/sales_report/local/é.txt") == (["sales_report"], None)
    everything = ["sales_report", "search_api", "upsert_inventory"]
    assert affected_by(starter, "evals/starter/skills/notes.md") == (everything, "real")
    assert "nowhere" in starter.refuses("affected", "nowhere")
    starter.env = {"PATH": ""}
    assert "needs git" in starter.refuses("affected", "HEAD")


def test_a_pull_request_reaches_a_suite_through_its_sdk_and_skill_outside_the_lab(lab):
    lab.suite('[sources."python:acme"]\npath = "../../../sdk"\n[skills.guide]\npath = "../../../guide"')
    lab.eval("alone")
    lab.eval("shared", files={"variants/a/local/a.txt": "", "variants/b/local/b.txt": ""})
    commit_all(lab.root.parent)
    everything = (["alone", "shared/a", "shared/b"], None)
    assert affected_by(lab, "../sdk/acme.py") == affected_by(lab, "../guide/SKILL.md") == everything
    assert affected_by(lab, "../website/index.html") == ([], None)
    assert affected_by(lab, "evals/demo/shared/helper.py") == (["shared/a", "shared/b"], None)
    assert affected_by(lab, "evals/demo/shared/variants/b/local/c.txt") == (["shared/b"], None)


def finished_job(lab, trials, weeks_ago=0):
    """One whose trials are done, so that a resume only compares and reports."""
    job = Job(started_at=NOW - datetime.timedelta(weeks=weeks_ago), done=["pinned", "latest"])
    for side in job.done:
        write_run(lab, job.run(side), trials, started_at=job.started_at)
    job.save(lab.root)


def test_a_new_lab_gets_the_workflows_that_this_one_uses(starter):
    for name in ("weekly.yml", "pull-request.yml"):
        assert (starter.root / ".github/workflows" / name).read_text() == (
            REPO / ".github/workflows" / name
        ).read_text()


@pytest.mark.slow
def test_a_drop_on_the_newest_releases_fails_the_job_and_names_the_release(lab, provider, webhook):
    code = "echo 'from itsdangerous import json; print(42)' > main.py"
    weekly_lab(lab, code, "[packages]\npython = ['itsdangerous']", reps=4)
    for cohort, version in (("2026w39", "2.0.1"), ("next", "2.1.0")):
        lab.write({f"cohorts/{cohort}/cohort.toml": f"date = 2026-09-27\noverrides.python.itsdangerous = '{version}'"})
        lab.cli("lock", cohort, "--suite", "demo")
    lab.proven_eval("proven", files={"answer/main.py": "from itsdangerous import json\nprint(42)\n"})
    lab.env = {**provider.env, "COHORTLAB_WEBHOOK_URL": f"{provider.url}/hook"}
    found = verdict(lab, code=1)
    assert found["verdict"] == "dropped" and "broken by itsdangerous 2.0.1 -> 2.1.0" in found["cause"]
    assert [(each["change"], each["after"]) for each in found["comparisons"]] == [(-1, f"{found['job']}-latest")]
    assert [sent["cause"] for sent in webhook()] == [found["cause"]]
    assert r"broken by itsdangerous 2.0.1 -\> 2.1.0" in (lab.root / "RESULTS.md").read_text()
    broken = "On next, even the right answer fails demo/proven. Work that used to pass is broken by itsdangerous 2.0.1"
    assert broken in found["text"] and broken in (lab.root / "README.md").read_text()
    assert len(lab.sql("FROM runs")) == 2


@pytest.mark.slow
def test_a_killed_job_resumes_within_its_budget_and_no_other_starts_beside_it(lab, provider):
    weekly_lab(lab, f"{ASK}; {WRITE_42}", reps=2)
    lab.env, killed = provider.env, threading.Event()
    provider.first(says, lambda request: killed.wait(300) and says(request))
    with lab.start("weekly", "--budget", 0.01) as process:
        try:
            until(lambda: len(provider.requests) == 2, 600)
            assert "under way" in lab.cli("weekly", code=3).stderr
        finally:
            process.kill()
            killed.set()
    found = verdict(lab, "--if-due", code=3)  # each trial costs $0.0045
    assert found["verdict"] == "incomplete" and "On next" in found["cause"] and "run_budget" in found["cause"]
    assert (len(provider.requests), found["spent_usd"]) == (4, pytest.approx(0.0135))
    assert verdict(lab, "--resume", "--budget", 1)["job"] == found["job"]
    assert [run["graded"] for run in lab.sql("FROM runs")] == [2, 2] and len(provider.requests) == 5
    assert KEY not in "".join(path.read_text() for path in lab.root.glob("results/.weekly/*"))


@pytest.mark.slow
def test_a_verdict_names_what_it_could_not_compare_or_price(lab):
    weekly_lab(lab)
    finished_job(lab, cell(1, 1), weeks_ago=1)
    finished_job(lab, cell(1, 1) + cell(0, 1, eval="other", cost_estimated=False))
    found = verdict(lab)
    assert "Not compared, with a grade in only one of the two pinned runs: 1 cell." in found["text"]
    assert found["spent_usd"] is None and "apart from calls whose cost cannot be read" in found["text"]


@pytest.mark.slow
def test_a_red_canary_stops_the_job_before_any_spend(lab, provider):
    weekly_lab(lab, ASK)
    lab.env = provider.env
    lab.proven_eval(files={"answer/main.py": "print(40)\n"})
    assert verdict(lab, code=1)["verdict"] == "canary_failed"
    assert not provider.requests and not list(lab.root.glob("results/*/results.json"))


@pytest.mark.slow
def test_the_next_job_is_compared_with_the_last_and_prunes_only_what_that_one_built(lab, engine):
    """Each set-up script is unique, so every image that this test can remove is its own."""
    weekly_lab(lab, suite="setup = 'setup.sh'", settings="keep_jobs = 1")

    def on_new_images(*command):
        lab.write({"evals/demo/setup.sh": f"echo {uuid.uuid4()} > /opt/stamp\n"})
        return json.loads(lab.cli(*command, "--json").stdout)

    def present(job):
        return {tag for tag in job.images_used if engine.image_id(tag)}

    on_new_images("weekly")
    (first,) = all_jobs(lab.root, False)
    second = on_new_images("weekly")
    assert (second["comparisons"][0]["before"], second["comparisons"][0]["change"]) == (first.run("pinned"), 0)
    kept = all_jobs(lab.root, False)[1]
    own = {*first.images_used} - {*kept.images_used}
    assert own and not own & present(first) and present(kept) == {*kept.images_used}
    assert not list(lab.root.glob(f"results/{first.name}-*/**/snapshot.tar"))

    on_new_images("run", "--cohort", "2026w39")
    borrower = verdict(lab)["job"]
    on_new_images("weekly")
    *_, old, last = all_jobs(lab.root, False)
    assert old.name == borrower and present(old) == {*old.images_used}, "it built none of them"
    for tag in sorted({*old.images_used} ^ {*last.images_used}):
        engine.api.remove_image(tag)
