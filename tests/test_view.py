"""The report, in a real browser."""

import contextlib
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from browsers import chromium
from cohortlab.files import File, pack
from cohortlab.results.audits import AuditRecord, MutantCase
from cohortlab.results.records import Usage
from cohortlab.results.transcript import Transcript
from records import cell, environment, write_run

MARKUP = '</script><img src=x onerror="window.ran=1"><script>window.ran=1</script><!--<b>bold</b>'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No page may raise an error, or ask for anything beyond this machine."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(sent.url))
        yield page
        assert not faults


def shared(lab, *args):
    lab.cli("view", "--out", "report.html", *args)
    return (lab.root / "report.html").as_uri()


@contextlib.contextmanager
def served(lab):
    with lab.start("view", "--no-open") as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def two_trials(lab):
    """A cold trial that failed and a skill trial that passed, with all that a run keeps of them."""
    trials = []
    for context, passes, code in (("cold", 0, f"print(41)  # {MARKUP}"), ("skill", 1, "print(42)")):
        check = {"name": "prints_42", "kind": "functional", "passed": bool(passes), "detail": f"OUTPUT {MARKUP}"}
        fields = {"artifacts": f"trials/{context}", "start_hash": "s", "skills_loaded": ["answers"] * passes}
        trials += cell(passes, 1, context=context, checks=[check], cost_usd=0.25, mcp_tools_called=[MARKUP], **fields)
        transcript = Transcript.begin("id", "agent", "1", "model", "Print 42.")
        transcript.call("1", "Bash", {}, command="python main.py")
        transcript.result("1", f"RESULT {MARKUP}")
        transcript.say(f"REPLY {MARKUP}")
        transcript.save(lab.root / f"results/a/trials/{context}/transcript.json", Usage())
        left = {"main.py": code.encode(), "same.txt": b"same", "data.db": b"\0", "node_modules/x.js": b"x"}
        snapshot = pack({f"workspace/{name}": File(data) for name, data in left.items()})
        lab.write({f"results/a/trials/{context}/snapshot.tar": snapshot})
    start = {"main.py": File(b"pass"), "same.txt": File(b"same"), "gone.txt": File(b"gone")}
    lab.write({"results/a/inputs/start-s.tar": pack(start)})
    write_run(lab, "a", trials)


def test_the_first_screen_gives_the_result_the_change_how_sure_and_the_cost(lab, page):
    write_run(lab, "a", cell(2, 10) + cell(9, 10, context="skill"), started_at="2026-09-24T12:00:00Z")
    write_run(lab, "b", cell(1, 10, cost_usd=0.1) + cell(9, 10, context="skill", cost_usd=0.1))
    page.goto(shared(lab))
    expect(page.get_by_role("heading", level=1)).to_have_text("With the skill, the pass rate rose from 10% to 90%")
    expect(page.locator(".figure")).to_have_text(["+80 points", "Beyond chance", "-5 points", "$2.00"])
    (lift,) = lab.sql("FROM lift WHERE run = 'b'")
    drawn = page.get_by_role("img", name=f"+80 points [{100 * lift['low']:+.0f} to {100 * lift['high']:+.0f}]")
    expect(drawn).to_be_in_viewport()
    paper = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light


def test_filters_narrow_the_grid_and_are_kept_in_the_address(lab, page):
    job = "weekly-20261001-120000"
    pinned = cell(1, 4, eval="login", frontmatter={"product": ["auth", "db"]}) + cell(2, 2, eval="query", suite="sql")
    write_run(lab, f"{job}-pinned", pinned + cell(0, 2, eval="login", experiment="other", agent="codex"))
    write_run(lab, f"{job}-latest", cell(3, 4, eval="login", cohort="latest"), cohort="latest")
    page.goto(shared(lab))
    page.get_by_role("link", name="Evals").click()
    rates = page.locator(".grid td strong")
    expect(rates).to_have_text(["25%", "75%", "0%", "100%"])
    for name, value, left in (("suite", "sql", "100%"), ("agent", "codex", "0%"), ("cohort", "latest", "75%")):
        page.select_option(f"[name={name}]", value)
        expect(rates).to_have_text([left])
        assert page.url.endswith(f"#grid?{name}={value}")
        page.select_option(f"[name={name}]", "")
    page.get_by_label("product").select_option("db")
    page.reload()
    expect(page.locator(".grid .rated")).to_contain_text(["25% · 1 of 4 (5% to 70%)"])
    expect(rates).to_have_count(1)
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_text("No eval matches")).to_be_visible()


@pytest.mark.parametrize("how", ["served", "file"])
def test_the_keyboard_reaches_a_trial_whose_markup_stays_text(lab, page, how):
    two_trials(lab)

    def press(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    with served(lab) if how == "served" else contextlib.nullcontext(shared(lab, "--details")) as url:
        page.goto(url)
        press("Evals")
        expect(page.locator(".grid")).to_be_visible()
        press("Trial 1: Failed")
        expect(page.get_by_role("heading", level=1)).to_have_text("task, cold, trial 1")
        expect(page.locator(".facts dd")).to_contain_text(["Failed", "$0.25", "none", MARKUP, "Bash"])
        expect(page.locator(".check pre")).to_have_text(f"OUTPUT {MARKUP}")
        expect(page.locator(".diff summary")).to_contain_text(["data.db added", "gone.txt removed", "main.py changed"])
        expect(page.locator(".added, .removed")).to_have_text(["-gone", "-pass", f"+print(41)  # {MARKUP}"])
        expect(page.locator(".said")).to_have_text(["Print 42.", f"REPLY {MARKUP}"])
        expect(page.locator(".tool pre")).to_have_text(["python main.py", f"RESULT {MARKUP}"])
        press("Side by side with skill")
        cold, skill = page.locator("article").nth(0), page.locator("article").nth(1)
        expect(skill.locator(".facts dd")).to_contain_text(["Passed", "answers"])
        expect(skill.locator(".added")).to_have_text("+print(42)")
        assert cold.bounding_box()["y"] == skill.bounding_box()["y"]
        assert page.evaluate("window.ran") is None and page.locator("img, b").count() == 0


def test_a_shared_file_holds_no_transcript_diff_or_output_unless_asked(lab, page):
    two_trials(lab)
    page.goto(f"{shared(lab)}#grid")
    text = (lab.root / "report.html").read_text()
    assert not any(word in text for word in ("OUTPUT", "REPLY", "RESULT", "print(41)", str(lab.root)))
    page.get_by_role("link", name="Trial 1: Failed").click()
    expect(page.locator(".check")).to_have_text("✗ Failed prints_42 (functional)")
    expect(page.get_by_text("written without transcripts").first).to_be_visible()


def test_the_server_shows_other_runs_and_only_at_its_own_address(lab, page):
    write_run(lab, "real", cell(1, 2))
    write_run(lab, "scripted", cell(2, 2, rehearsal=True), started_at="2026-10-05T12:00:00Z")
    with served(lab) as url:
        page.goto(url)
        expect(page.get_by_role("note")).to_contain_text("REHEARSAL")
        page.get_by_label("Run").select_option("real")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("1 of 2 trials passed")
        expect(page.get_by_role("note")).to_have_count(0)
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(url.rsplit("/", 2)[0])


def test_the_trend_marks_the_week_in_which_the_environment_or_a_context_changed(lab, page):
    for day, passes, version in ((7, 4, "1.0"), (14, 3, "1.0"), (21, 1, "2.0")):
        fields = {"started_at": f"2026-09-{day:02}T12:00:00Z", "environments": [environment(version, sdk=version)]}
        write_run(lab, f"day{day}", cell(passes, 4, env_id=version, context_hash=str(day > 7)), **fields)
    write_run(lab, "scripted", cell(4, 4, rehearsal=True))
    page.goto(f"{shared(lab, '--run', 'day21')}#trend")
    dots = ["cold, 2026-09-07: 4 of 4", "cold, 2026-09-14: 3 of 4", "cold, 2026-09-21: 1 of 4"]
    expect(page.locator(".trend circle")).to_have_text(dots)
    marks = ["2026-09-14: the context cold was edited", "2026-09-21: sdk 1.0 -> 2.0"]
    expect(page.locator(".marks li")).to_have_text(marks)
    assert page.locator(".mark").last.get_attribute("x1") == page.locator(".trend circle").last.get_attribute("cx")


def test_ten_thousand_trials_are_drawn_a_page_at_a_time_and_all_can_be_found(lab, page):
    names = [(f"e{number:04}", context) for number in range(1000) for context in ("cold", "skill")]
    write_run(lab, "a", [each for name, context in names for each in cell(3, 5, eval=name, context=context)])
    page.goto(f"{shared(lab)}#grid")
    expect(page.locator(".grid tbody tr")).to_have_count(100)
    page.get_by_text("Show more rows").click()
    expect(page.locator(".grid tbody tr")).to_have_count(200)
    page.locator("[name=search]").fill("e0999")
    expect(page.locator(".grid .chip")).to_have_count(10)


def test_each_row_shows_its_evals_audit_and_whether_that_is_of_another_grader(lab, page):
    write_run(lab, "a", [trial for name in "abc" for trial in cell(1, 1, eval=name, grader_hash="today")])
    caught = MutantCase(id="0", kind="", place="", verdict="caught", runs=True)
    (suite,) = {trial["suite"] for trial in lab.results("a")["trials"]}
    given = {"cohort": "c", "seed": 0, "content_hash": "", "repeats": 3}
    AuditRecord(eval=f"{suite}/a", grader_hash="today", mutants=[caught], **given).save(lab.root)
    AuditRecord(eval=f"{suite}/b", grader_hash="earlier", problems=["Flaky."], **given).save(lab.root)
    page.goto(f"{shared(lab)}#grid")
    expected = ["Audit: ok, caught 1 of 1 mutant", "Audit: FAILED (stale)", "Not audited"]
    expect(page.locator("tbody th small:last-child")).to_have_text(expected)
