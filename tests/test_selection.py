"""Each arm that a command asks for has a name and a folder of its own, and each option is used or refused."""

import pytest

from cohortlab.lab.folder import LabFolder
from cohortlab.lab.root import own_modules
from cohortlab.options import RunOptions
from cohortlab.running.plan import make_plan

SUITE = """
    experiments.local = { agent = "api", model = "Qwen3" }
    experiments.sh = { agent = "command", command = "make" }
    experiments.stored = { agent = "answer" }
"""


@pytest.fixture
def demo(lab):
    lab.proven_eval()
    lab.suite(SUITE)
    return lab


def cells(lab, **selection):
    with own_modules(lab.root):
        return make_plan(LabFolder(lab.root), RunOptions(**selection)).cells


def names(lab, **selection):
    return [cell.name for cell in cells(lab, **selection)]


@pytest.mark.parametrize("beside", [{}, {"experiment": ["local"]}, {"command": "true"}])
def test_models_with_similar_names_are_different_experiments_in_one_run_or_in_several(demo, beside):
    models = ["a/b", "a:b", "a b", "a-b"]
    together = cells(demo, model=models, **beside)
    assert [cell.experiment.model for cell in together] == models
    assert [[cell.name] for cell in together] == [names(demo, model=[model], **beside) for model in models]
    assert len({cell.name for cell in together}) == 4 and together[-1].name.endswith("+a-b")


def test_models_that_differ_in_case_share_no_folder(demo):
    planned = cells(demo, model=["Qwen3", "qwen3", "QWEN3"])
    assert [cell.name for cell in planned] == ["local", "api+qwen3", "api+QWEN3"]
    assert len({cell.key.lower() for cell in planned}) == 3


def test_plain_names_are_as_they_were(demo):
    demo.write({"own.py": "from cohortlab.agents.answer import StoredAnswer as Mine"})
    assert names(demo, model=["qwen3", "GPT-4o", "claude-x@1"]) == ["local", "api+gpt-4o", "claude-code+claude-x@1"]
    assert names(demo, agent=["own:Mine"]) == ["own-Mine"]
    assert names(demo, experiment=["local", "sh"], command="make") == ["local+command", "sh"]


def test_nothing_else_runs_under_a_declared_experiments_name(demo):
    assert names(demo, experiment=["sh"], command="true") == names(demo, command="true") == ["sh+command"]
    demo.suite("experiments.codex = { agent = 'opencode' }")
    assert names(demo, agent=["codex"]) != ["codex"]


def test_an_option_reaches_the_agents_that_take_it(demo):
    planned = cells(demo, agent=["answer", "command", "codex"], model=["m", "n"], command="make")
    assert [(cell.name, cell.experiment.model, cell.experiment.command) for cell in planned] == [
        ("stored", None, None),
        ("command+m", "m", "make"),
        ("command+n", "n", "make"),
        ("codex+m", "m", None),
        ("codex+n", "n", None),
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--agent", "codex", "--command", "true"], "codex would not run it"),
        (["--experiment", "sh", "--agent", "answer", "--command", "true"], "answer would not run it"),
        (["--agent", "answer", "--model", "m"], "--model has no use"),
        (["--experiment", "stored", "--model", "m"], "--model has no use"),
        (["--command", ""], "--command: is empty"),
        (["--command", "a", "--command", "b"], "--command: is given twice"),
    ],
)
def test_an_option_that_nothing_would_use_is_refused(demo, options, said):
    assert said in demo.refuses("run", "--dry-run", *options)


@pytest.mark.parametrize(
    ("keys", "unused"),
    [
        ("command = 'make'", "command"),
        ("agent = 'answer', model = 'm'", "model"),
        ("agent = 'codex', provider = 'anthropic'", "provider"),
    ],
)
def test_an_experiment_with_a_key_that_its_agent_ignores_opens_and_does_not_run(demo, keys, unused):
    demo.suite(f"{SUITE}    experiments.odd = {{ {keys} }}")
    assert names(demo, experiment=["sh"]) == ["sh"]
    assert f"suite.toml: experiments.odd.{unused}: the agent" in demo.refuses("run", "--dry-run")


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR"),
        ("codex", "CODEX_HOME"),
        ("opencode", "OPENCODE_CONFIG_DIR"),
        ("gemini", "GEMINI_CLI_HOME"),
    ],
)
@pytest.mark.parametrize("table", ["env", "experiments.own.env"])
def test_a_variable_that_would_undo_an_agents_set_up_is_refused(lab, agent, name, table):
    lab.eval()
    lab.suite(f'experiments.own.agent = "{agent}"\n{table}.{name} = "/tmp/elsewhere"')
    assert f"{name} would undo how {agent} is set up" in lab.refuses("run", "--dry-run")
