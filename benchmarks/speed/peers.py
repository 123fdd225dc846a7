"""The same small job through cohortlab, through Harbor and Inspect AI, and as bare calls to Docker."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from other_harnesses import Harbor, Inspect
from timing import COHORTLAB, medians

from labs import TestLab
from measuring import once

AGENT, CHECK = "echo 42 > /workspace/n", "grep -x 42 /workspace/n"
GRADER = f"@functional\ndef wrote_it(work):\n    work.run('{CHECK}').check()"
ISOLATION = {
    "network_mode": "none",
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges"],
    "mem_limit": 2**31,
    "pids_limit": 512,
    "cpu_quota": 200_000,
    "log_config": {"Type": "none"},
}


def small_lab(folder, grader=GRADER):
    lab = TestLab.empty(folder)
    lab.eval(grader=grader)
    return lab, json.loads(lab.cli("build", "--json").stdout)[0]["image"]


def our_trials(lab, count, agent=AGENT):
    name = f"r{time.time_ns()}"
    measured = once(
        [COHORTLAB, "run", "--run", name, "--command", agent, "--reps", count, "--concurrency", 8], lab.root
    )
    assert [trial["outcome"] for trial in lab.results(name)["trials"]] == ["pass"] * count
    return measured


def bare_trials(api, image, count):
    """Two isolated containers for each trial, and nothing else: no start-up, no record."""

    def in_a_container(command, archive=None):
        container = api.create_container(
            image, ["sleep", "999"], user="1000", host_config=api.create_host_config(**ISOLATION)
        )
        api.start(container)
        if archive:
            api.put_archive(container, "/", archive)
        api.exec_start(started := api.exec_create(container, ["sh", "-c", command]))
        assert api.exec_inspect(started)["ExitCode"] == 0
        saved = None if archive else b"".join(api.get_archive(container, "/workspace")[0])
        api.remove_container(container, force=True)
        return saved

    began = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: in_a_container(CHECK, in_a_container(AGENT)), range(count)))
    return time.perf_counter() - began


def measure(engine, folder):
    lab, image = small_lab(folder / "lab")
    tag = engine.api.inspect_image(image)["RepoTags"][0]
    peers = {"Harbor": (harbor := Harbor(folder / "harbor", tag))}
    if Inspect.runs_on(engine):
        peers["Inspect AI"] = Inspect(folder / "inspect", tag)

    def sides(count):
        theirs = {name: partial(peer.trials, count) for name, peer in peers.items()}
        return {"ours": lambda: our_trials(lab, count)[0], **theirs}

    one = medians(5, **sides(1))
    many = medians(3, **sides(32), bare=lambda: bare_trials(engine.api, tag, 32))
    bare = many.pop("bare")
    yield "32 trials, 8 at once", f"{_against(many)}; bare calls {bare:.1f} s, and ours {many['ours'] / bare:.2f}x that"
    yield "one trial", _against(one)
    for command in ("--help", "list", "status"):
        quick = medians(
            7, ours=lambda args=command: once([COHORTLAB, args], lab.root)[0], Harbor=lambda: harbor.seconds("--help")
        )
        yield command, _against(quick)


def _against(times):
    ours = times["ours"]
    theirs = [f"{name} {each:.2f} s: {each / ours:.1f}x as fast" for name, each in times.items() if name != "ours"]
    return "; ".join([f"{ours:.2f} s", *theirs])
