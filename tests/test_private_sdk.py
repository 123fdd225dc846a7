"""Packages from anywhere, --with, and the SDK's own backend."""

import base64
import json
import shutil
from urllib.parse import quote

import pytest

from provider import Provider, Reply
from sdks import PASSWORD, commit_all, git, index_at, npm_files, wheel

API_KEY = "staging-key-5f1c9a7e3b"
WHEEL = "acme-1.0-py3-none-any.whl"
USES_ACME = "echo 'import acme; print(acme.NUMBER)' > main.py"


def installed(lab, run):
    (environment,) = lab.results(run)["environments"]
    return {(each["ecosystem"], each["name"]): each["version"] for each in environment["packages"]}


@pytest.mark.slow
def test_a_private_index_and_a_backend_work_and_their_secrets_stay_outside(lab, engine):
    def backend(request):
        allowed = request.headers.get("authorization") == f"Bearer {API_KEY}" and request.path == "/v2/number?of=all"
        return Reply(json.dumps({"number": 42, "echo": request.headers}).encode(), 200 if allowed else 401)

    with Provider() as index, Provider() as api:
        index.respond, api.respond = index_at(index.url), backend
        lab.suite(f"""
            [sources]
            "python:acme" = {{ index = "{index.url}/simple", username = "ci", password = "${{INDEX_PASSWORD}}" }}
            "npm:@acme/sdk" = {{ index = "{index.url}/npm/", password = "${{INDEX_PASSWORD}}" }}
            [upstreams.staging]
            url = "{api.url}/v2"
            port = 8400
            headers = {{ Authorization = "Bearer ${{STAGING_KEY}}" }}
        """)
        lab.eval(
            grader="""
            @functional
            def agrees_with_the_backend(work):
                answer = work.http(8400).get("/number?of=all").json()
                assert int(work.run("python main.py").check().stdout) == answer["number"]
                assert work.run("node -p 'require(`@acme/sdk`)'").check().stdout == "42\\n"
            """
        )
        assert "needs INDEX_PASSWORD" in lab.refuses("lock", "2026w39", "--suite", "demo")
        lab.write({".env": "INDEX_PASSWORD=not-the-password\n"})
        refusal = lab.refuses("lock", "2026w39", "--suite", "demo")
        assert "could not be fetched" in refusal and "not-the-password" not in refusal
        lab.write({".env": f"INDEX_PASSWORD='{PASSWORD}'\nSTAGING_KEY={API_KEY}\n"})
        lab.cli("lock", "2026w39", "--suite", "demo")
        trial = lab.command(f"{USES_ACME}; env; curl -sf '127.0.0.1:8400/number?of=all'")
        assert (
            trial["outcome"] == "pass" and '"number": 42' in lab.stdout(trial) and "Bearer [key]" in lab.stdout(trial)
        )
        (built,) = json.loads(lab.cli("build", "--json").stdout)

        api.respond = lambda request: Reply(b"", 503)
        lab.cli("regrade", trial["run"], "--run", "outage", code=3)
        assert lab.results("outage")["trials"][0]["reason"] == "upstream_down"

    pair = base64.b64encode(f"ci:{PASSWORD}".encode()).decode()
    secrets = [each.encode() for each in (PASSWORD, quote(PASSWORD, safe=""), pair, API_KEY)]
    files = [file for file in lab.root.rglob("*") if file.is_file() and file.name != ".env"]
    described = json.dumps([engine.api.history(built["image"]), engine.api.inspect_image(built["image"])]).encode()
    for content in (described, *(file.read_bytes() for file in files)):
        assert not any(secret in content for secret in secrets)
    container = engine.api.create_container(built["image"])
    try:
        tail, found = b"", set()
        for chunk in engine.api.export(container):
            found |= {each for each in (*secrets, b"NUMBER = 42") if each in tail + chunk}
            tail = chunk[-100:]
    finally:
        engine.api.remove_container(container)
    assert found == {b"NUMBER = 42"}


@pytest.mark.slow
def test_with_swaps_a_package_for_one_run_and_the_run_can_be_built_again(lab, tmp_path):
    lab.write({f"dist/{WHEEL}": wheel(42), f"../branch/{WHEEL}": wheel(41, "six")})
    lab.suite(f'[sources."python:acme"]\npath = "../../dist/{WHEEL}"\n')
    lab.eval()
    lab.cli("lock", "2026w39", "--suite", "demo")
    before = lab.command(USES_ACME)
    after = lab.command(USES_ACME, "--with", f"acme=../branch/{WHEEL}")
    assert (before["outcome"], after["outcome"]) == ("pass", "fail") and before["env_id"] != after["env_id"]
    assert ("python", "six") in installed(lab, "r2") and str(tmp_path) not in json.dumps(lab.results("r2"))
    assert list(json.loads(lab.cli("compare", "r1", "r2", "--json").stdout)["factors"]) == ["packages"]

    lab.cli("regrade", "r1", "--with", f"acme=../branch/{WHEEL}", "--run", "replayed")
    (replayed,) = lab.results("replayed")["trials"]
    assert (replayed["outcome"], replayed["env_id"]) == ("fail", after["env_id"])

    for folder in (lab.root / "dist", tmp_path / "branch"):
        shutil.rmtree(folder)
    assert lab.cli("shell", lab.artifact(after, "."), "-c", "python main.py; exit 7", code=7).stdout == "41\n"
    report = lab.cli("bisect", "r1", "r2").stdout
    assert f"Cause: acme {installed(lab, 'r1')['python', 'acme']} -> {installed(lab, 'r2')['python', 'acme']}" in report


@pytest.mark.slow
def test_a_git_ref_replaces_every_copy_of_a_package_and_a_lab_inside_it_stays_out(lab):
    secret = {".env": "KEY=1", "lab/cohorts/one/cohort.toml": "", "lab/evals/x/answer/main.py": ""}
    lab.write({**npm_files("() => true", "is-number"), **secret}, "../sdk")
    commit = commit_all(sdk := lab.root.parent / "sdk")
    git(sdk, "branch", "feature/x")
    lab.write(npm_files("() => false", "is-number"), "../sdk")
    lab.suite('packages.npm = ["is-odd@3.0.1"]')
    lab.eval()
    lab.cli("lock", "2026w39", "--suite", "demo")
    trial = lab.command(
        "cd /node_modules; find . -path '*is-number*' -type f", "--with", "is-number=git+../sdk@feature/x"
    )
    assert sorted(lab.stdout(trial).split()) == ["./is-number/index.js", "./is-number/package.json"]
    packages = installed(lab, "r1")
    assert packages["git", "is-number"] == commit and packages["npm", "is-number"].startswith("1.0.0+sha.")

    git(sdk, "checkout", ".")
    same = lab.command("true", "--with", "is-number=../sdk")
    assert same["env_id"] == trial["env_id"]


@pytest.mark.slow
def test_an_experiment_can_move_a_package_that_the_cohort_overrides(lab):
    lab.write({"cohorts/2026w39/cohort.toml": 'date = 2026-09-27\noverrides.npm.is-number = "6.0.0"\n'})
    lab.suite("""
        packages.npm = ["is-number"]
        experiments.next = { agent = "command", command = "true", packages = { "npm:is-number" = "7.0.0" } }
    """)
    lab.eval(grader='any = contains("x")')
    lab.cli("lock", "2026w39", "--suite", "demo")
    lab.run("--reps", 1)
    assert installed(lab, "r1")["npm", "is-number"] == "7.0.0"


@pytest.mark.slow
def test_an_experiments_version_of_a_private_package_comes_from_its_own_index(lab, provider):
    """The public index has an acme 1.0 too, which is someone else's."""
    provider.respond = index_at(provider.url)
    lab.write({".env": f"LOGIN='{PASSWORD}'"})
    lab.suite(f"""
        sources."python:acme" = {{ index = "{provider.url}/simple", username = "ci", password = "${{LOGIN}}" }}
        experiments.pinned = {{ agent = "command", packages = {{ "python:acme" = "1.0" }} }}
    """)
    lab.eval()
    lab.cli("lock", "2026w39", "--suite", "demo")
    assert lab.command(USES_ACME)["outcome"] == "pass"
    assert installed(lab, "r1")["python", "acme"].startswith("1.0+sha.")


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ('sources."python:a" = { index = "https://x.test", password = "hunter2" }', (), "would be committed"),
        ('sources."python:a" = { index = "https://me:hunter2@x.test" }', (), "holds a password"),
        ('sources."python:a" = { path = "a", ref = "main" }', (), "give a `path`"),
        ('packages.python = ["acme"]', ("--with", "acne=1.0"), "Did you mean 'acme'?"),
        ('packages.python = ["acme"]', ("--with", "acme=./nowhere"), "is not there"),
        ('packages.python = ["acme"]', ("--with", "acme"), "takes PACKAGE=SOURCE"),
        (
            'upstreams.a = { url = "https://x.test", port = 5432 }\nservices.b = { command = "x", ports = [5432] }',
            (),
            "has 5432",
        ),
    ],
)
def test_a_mistake_is_named_before_anything_is_built(lab, suite, options, message):
    lab.suite(suite)
    lab.eval()
    refusal = lab.refuses("run", "--agent", "command", "--command", "true", *options)
    assert message in refusal and "hunter2" not in refusal
