import shutil
from xml.etree import ElementTree

from records import cell, environment, trial, write_run

START, END = "<!-- cohortlab:results:start -->", "<!-- cohortlab:results:end -->"
FILES = ("README.md", "RESULTS.md", "results/chart.svg")
SVG = "{http://www.w3.org/2000/svg}"


def published(lab, *args):
    lab.cli("publish", *args)
    return [(lab.root / name).read_bytes().decode() for name in FILES]


def test_the_table_the_lift_the_change_and_the_chart_hold_the_runs_figures(lab):
    lab.suite('[packages]\npython = ["sdk"]')
    before = cell(9, 10, env_id="old") + cell(10, 10, context="skill", env_id="old")
    write_run(lab, "a", before, started_at="2026-09-24T12:00:00Z", environments=[environment("old", sdk="0.9")])
    write_run(lab, "b", cell(1, 10, cost_usd=0.1) + cell(9, 10, context="skill", cost_usd=0.1))
    readme, results, chart = published(lab)
    assert "With the skill, the pass rate rose from 10% to 90%" in readme and r"Cost: \$2.00" in readme
    assert r"| task | cold | 10 | 10% \[2-40\] |" in results and "Lift of skill over cold: +80 points" in results
    assert "| Since the previous run | a | -45 points | A clear drop" in results and r"sdk 0.9 -\> 1.0" in results
    assert "| env1 | sdk 1.0 |" in results
    drawn = ElementTree.fromstring(chart)
    ticks = {text.text: float(text.get("x")) for text in drawn.iter(f"{SVG}text") if text.text in ("0%", "100%")}
    marks = [(group.find(f"{SVG}line"), group.find(f"{SVG}circle")) for group in drawn.iter(f"{SVG}g")]
    places = [[float(x) for x in (line.get("x1"), dot.get("cx"), line.get("x2"))] for line, dot in marks]
    shares = [[round(100 * (x - ticks["0%"]) / (ticks["100%"] - ticks["0%"])) for x in row] for row in places]
    assert shares == [[2, 10, 40], [60, 90, 98]]


def test_the_same_results_give_the_same_bytes_in_any_order(lab):
    trials = [
        each for name in "abc" for context in ("cold", "skill") for each in cell(1, 3, eval=name, context=context)
    ]
    write_run(lab, "a", trials)
    first = published(lab)
    write_run(lab, "a", trials[::-1])
    shutil.rmtree(lab.root / ".cohortlab")
    assert published(lab) == first


def test_action_items_go_by_cause_and_carry_no_output(lab):
    secret = f"sk-secret in {lab.root}"
    failed = [{"name": "serves", "kind": "functional", "passed": False, "detail": secret}]
    broken = cell(0, 2, static_pass=True, functional_pass=False, checks=failed)
    write_run(
        lab, "a", [*broken, trial("fail", invented=["sdk.open"]), trial("infra_error", reason="x", detail=secret)]
    )
    texts = published(lab)
    items = texts[1].partition("## Action items")[2].partition("## Every eval")[0].split("### ")[1:]
    assert [(item.splitlines()[0], item.strip().splitlines()[-1]) for item in items] == [
        ("Looked right, but failed when run: 2 trials", "| demo/task | 2 | cold (2) | serves (2) |"),
        ("Not graded: 1 trial", "| demo/task | 1 | cold (1) | x (1) |"),
        ("Used an API that does not exist: 1 trial", "| demo/task | 1 | cold (1) | sdk.open (1) |"),
    ]
    assert "1 of 4 trials could not be graded" in texts[0]
    assert not any("sk-secret" in text or str(lab.root) in text for text in texts)


def test_a_rehearsal_is_refused_unless_asked_for_and_then_marked_throughout(lab):
    write_run(lab, "play", cell(1, 2, rehearsal=True), started_at="2026-10-05T12:00:00Z")
    assert "--allow-rehearsal" in lab.refuses("publish")
    assert not any((lab.root / name).exists() for name in FILES)
    texts = published(lab, "--allow-rehearsal")
    assert all("REHEARSAL" in text for text in texts)
    assert all(line.endswith("(rehearsal)") for line in texts[1].splitlines() if line.startswith(("# ", "## ")))
    write_run(lab, "real", cell(2, 2))
    assert "2 of 2 trials passed" in published(lab)[0]
    assert "is a rehearsal" in lab.refuses("publish", "--run", "play")


def test_a_replay_and_a_run_with_no_grade_are_refused(lab):
    write_run(lab, "broken", [trial("infra_error", reason="bad_key")])
    write_run(lab, "again", cell(1, 1), kind="replay", source="broken")
    assert "no graded trial" in lab.refuses("publish")
    assert "replays old work" in lab.refuses("publish", "--run", "again")


def test_only_the_readmes_block_changes(lab):
    write_run(lab, "a", cell(1, 2))
    head, tail = f"\ufeff# Mine é\r\n\r\n{START}", f"{END}\r\nMore\r\n"
    lab.write({"README.md": f"{head}\r\nstale\r\n{tail}".encode()})
    readme = published(lab)[0]
    assert readme.startswith(head) and readme.endswith(tail) and "stale" not in readme and "1 of 2 trials" in readme
    assert "\n" not in readme.replace("\r\n", "")
    lab.write({"README.md": "# No markers\n"})
    assert (readme := published(lab)[0]).startswith(f"# No markers\n\n## Results\n\n{START}")
    assert published(lab)[0] == readme
    lab.write({"README.md": f"{START}\nMy own words\n"})
    assert END in lab.refuses("publish") and "My own words" in (lab.root / "README.md").read_text()


def test_markup_in_names_stays_text(lab):
    name = "<script>a</script>|[b](c)\x1b\n# d"
    write_run(lab, "a", cell(0, 1, eval=name, invented=[name]), notes=[END])
    readme, results, chart = published(lab)
    assert r"\<script\>a\</script\>\|\[b\](c)\\x1b \# d" in results and "<script>" not in results
    assert readme.count(END) == 1
    drawn = ElementTree.fromstring(chart)
    assert "<script>a</script>|[b](c)" in "".join(drawn.itertext()) and not list(drawn.iter(f"{SVG}script"))


def test_a_regrade_of_an_old_run_does_not_displace_a_newer_one(lab):
    write_run(lab, "old", cell(1, 10))
    write_run(lab, "new", cell(9, 10), started_at="2026-10-15T12:00:00Z")
    write_run(lab, "old-again", cell(3, 10), kind="regrade", source="old", started_at="2026-10-20T12:00:00Z")
    assert "Published new:" in lab.cli("publish").stderr
    write_run(lab, "new-again", cell(8, 10), kind="regrade", source="new", started_at="2026-10-16T12:00:00Z")
    assert "Published new-again:" in lab.cli("publish").stderr
