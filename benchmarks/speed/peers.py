"""The same small job through cohortlab, through Harbor, and as bare calls to Docker."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from harbor_side import Harbor
from timing import COHORTLAB, medians, once

from labs import TestLab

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
    harbor = Harbor(folder / "harbor", tag)
    one = medians(5, ours=lambda: our_trials(lab, 1)[0], harbor=lambda: harbor.trials(1))
    many = medians(
        3,
        ours=lambda: our_trials(lab, 32)[0],
        harbor=lambda: harbor.trials(32),
        bare=lambda: bare_trials(engine.api, tag, 32),
    )
    yield (
        "32 trials, 8 at once",
        f"{_against(many)}; bare calls {many['bare']:.1f} s, of which ours is {many['ours'] / many['bare']:.2f}x",
    )
    yield "one trial", _against(one)
    for command in ("--help", "list", "status"):
        quick = medians(
            7, ours=lambda args=command: once([COHORTLAB, args], lab.root)[0], harbor=lambda: harbor.seconds("--help")
        )
        yield command, _against(quick)


def _against(times):
    return f"{times['ours']:.2f} s; Harbor {times['harbor']:.2f} s: {times['harbor'] / times['ours']:.1f}x as fast"
