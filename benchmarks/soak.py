"""A soak: many trials against a provider that fails one response in ten, with the harness killed three times.

    .venv/bin/python benchmarks/soak.py [--trials 300]

The provider decides each trial's fate on its first answer, and a failing trial takes three times as many requests.
A harness that restarted trials on every fault would therefore show too high a pass rate.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from cohortlab.sandbox.engine import LABEL, connected
from labs import TestLab, owners_of
from provider import Provider, Reply, error, says

PASS_RATE, FAULT_RATE, CONCURRENCY = 0.6, 0.1, 8
REQUESTS = {"pass": 3, "fail": 9}
COST = 0.0045  # of one whole answer
AGENT = f"""
ask() {{  # asks again after a cut stream, as an agent's CLI does
  body='{{"model": "claude-sonnet-4-5", "max_tokens": 100, "stream": true, "messages": [], "who": "'$who'"}}'
  until curl -sf "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $who" -o answer -d "$body"; do :; done
}}
who=$ANTHROPIC_API_KEY; ask
if grep -q fate-pass answer; then n={REQUESTS["pass"]}; else n={REQUESTS["fail"]}; fi
for _ in $(seq 2 $n); do ask; done
echo $n > requests
"""
GRADER = f"@functional\ndef was_meant_to_pass(work):\n    assert work.read('requests') == '{REQUESTS['pass']}\\n'"


class FaultyProvider:
    def __init__(self):
        self.chance, self.lock = random.Random(1), threading.Lock()
        self.fates, self.deck, self.counts = {}, [], Counter()

    def __call__(self, request):
        with self.lock:
            if (who := request.json["who"]) not in self.fates:
                self.deck = self.deck or self.chance.sample(
                    ["pass" if n < 10 * PASS_RATE else "fail" for n in range(10)], 10
                )
                self.fates[who] = self.deck.pop()
            kind = self.chance.choice(["429", "500", "529", "cut"]) if self.chance.random() < FAULT_RATE else "whole"
            self.counts[kind] += 1
        whole = says(request, f"fate-{self.fates[who]}")
        if kind == "cut":  # after its usage, which the provider therefore charges in full
            return Reply(whole.chunks[:-1], stream=True, cut=True)
        return whole if kind == "whole" else error(int(kind), headers={"retry-after": "0.2"})


def graded(lab):
    return len(list(lab.root.glob("results/soak/trials/**/trial.json")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as folder, Provider() as provider, connected(start=True) as engine:
        lab = TestLab.empty(Path(folder))
        lab.eval(grader=GRADER)
        lab.env, provider.respond = provider.env, (faulty := FaultyProvider())
        lab.cli("build")
        run = (
            "run",
            "--run",
            "soak",
            "--skip-existing",
            "--command",
            AGENT,
            "--reps",
            trials,
            "--concurrency",
            CONCURRENCY,
        )
        began, memory, owners, running_after_5s = time.monotonic(), [], [], []

        def containers(stopped_too):
            return sum(
                len(engine.api.containers(all=stopped_too, filters={"label": f"{LABEL}={each}"})) for each in owners
            )

        for kill_at in (trials // 10, trials // 5, 3 * trials // 10, None):
            with lab.start(*run) as process:
                threading.Thread(target=process.stderr.read, daemon=True).start()
                memory = []
                while process.poll() is None and not (kill_at and graded(lab) >= kill_at):
                    try:
                        owners = list({*owners, *owners_of(process)})
                        memory.append(psutil.Process(process.pid).memory_info().rss >> 20)
                    except psutil.Error:
                        break
                    time.sleep(0.25)
                if kill_at:
                    process.kill()
                    time.sleep(5)
                    running_after_5s.append(containers(stopped_too=False))
        records = lab.results("soak")["trials"]
        outcomes = Counter(each["outcome"] for each in records)
        charged = (faulty.counts["whole"] + faulty.counts["cut"]) * COST
        recorded = sum(each["cost_usd"] or 0 for each in records)
        report = {
            "seconds": round(time.monotonic() - began),
            "exit code": process.returncode,
            "trials recorded": len(records),
            "distinct reps": len({each["rep"] for each in records}),
            "outcomes": outcomes,
            "pass rate": round(outcomes["pass"] / (outcomes["pass"] + outcomes["fail"]), 3),
            "planted pass rate": PASS_RATE,
            "earlier attempts": Counter(attempt["reason"] for each in records for attempt in each["earlier_attempts"]),
            "provider's responses": faulty.counts,
            "provider's count, USD": round(charged, 4),
            "recorded, USD": round(recorded, 4),
            "difference, in requests": round((charged - recorded) / COST, 1),
            "running 5 s after each kill": running_after_5s,
            "containers left": containers(stopped_too=True),
            "memory in MB, by fifths of the last process": [memory[len(memory) * fifth // 5] for fifth in range(1, 5)],
        }
    print(json.dumps(report, indent=2))
    holds = (
        report["trials recorded"] == report["distinct reps"] == trials
        and outcomes["pass"] + outcomes["fail"] >= trials - 2
        and abs(report["pass rate"] - PASS_RATE) <= 0.05
        and abs(report["difference, in requests"]) <= 3 * CONCURRENCY
        and not any([*running_after_5s, report["containers left"]])
    )
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
