"""The benchmark's job, as a task of Inspect AI."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox


@solver
def write_it():
    async def solve(state, generate):
        await sandbox().exec(["sh", "-c", "echo 42 > /workspace/n"])
        return state

    return solve


@scorer(metrics=[mean()])
def wrote_it():
    async def score(state, target):
        return Score(value=int((await sandbox().exec(["grep", "-x", "42", "/workspace/n"])).success))

    return score


@task
def job():
    sample = Sample(input="Write 42 to /workspace/n.")
    return Task([sample], solver=write_it(), scorer=wrote_it(), sandbox=("docker", "compose.yaml"))
