import json

import pytest

from cohortlab.files import File, pack, under
from cohortlab.grading import advisory, contains, contains_all, contains_any, file_contains, file_exists, judge, matches
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.grade import grade_of, static_points
from cohortlab.results.records import CheckResult
from cohortlab.results.transcript import Transcript


def notebook(*sources, kind="code", output="", language="python"):
    cells = [
        {"cell_type": kind, "source": source, "outputs": [{"output_type": "stream", "text": output}]}
        for source in sources
    ]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": "duckdb", "language": language}}})


@pytest.fixture
def seen(tmp_path):
    def evidence(files=None, start=None, commands=(), reply="", skill=None):
        def tree(texts):
            return {name: File(text.encode()) for name, text in (texts or {}).items()}

        (tmp_path / "snapshot.tar").write_bytes(pack(under("workspace", tree(start) | tree(files))))
        transcript = Transcript.begin("id", "agent", None, None, "Use duckdb for this.")
        for command in commands:
            transcript.call("1", "Bash", {}, command=command)
            transcript.result("1", "import duckdb")
        transcript.say(reply)
        return Evidence(tmp_path / "snapshot.tar", transcript, tree(start), tree(skill).values())

    return evidence


@pytest.mark.parametrize(
    "work",
    [
        {"files": {"a.py": "# duckdb\nx = 1  # duckdb\n"}},
        {"files": {"a.py": '"""duckdb"""\ndef f():\n    "duckdb"\n    r\'\'\'\n    duckdb\'\'\'\n'}},
        {"files": {"a.py": "\ufeff# duckdb\r\n'duckdb'"}},
        {"files": {"a.ts": "// duckdb\n/* duckdb */\n", "b.tsx": "const a = <p>{/* duckdb */}</p>;\n"}},
        {"files": {"a.js": "// duckdb\n", "b.mjs": "/** duckdb */\n", "c.jsx": "// duckdb\n"}},
        {"files": {"a.sql": "-- duckdb\nSELECT 1 /* duckdb */", "b.toml": "# duckdb", "c.yaml": "# duckdb"}},
        {"files": {"run": "#!/usr/bin/env python\n# duckdb", ".env": "# duckdb", "Dockerfile": "# duckdb\n"}},
        {"files": {"README.md": "```\nimport duckdb\n```", "notes.txt": "duckdb", "NOTES": "duckdb"}},
        {"files": {"node_modules/duckdb/index.js": "duckdb", ".git/config": "duckdb"}},
        {"start": {"a.py": "import duckdb\n", "duckdb.ini": ""}},
        {"start": {"a.py": "import duckdb\n"}, "files": {"a.py": "x = 1\nif x:\n    import duckdb  # moved\n"}},
        {"start": {"a.py": "import duckdb\n"}, "files": {"copy.py": "import duckdb\n"}},
        {"skill": {"example.py": "import duckdb\n"}, "files": {"copy.py": "import duckdb\n"}},
        {"reply": "I used duckdb."},
        {"commands": ["ls  # duckdb"]},
        {"commands": ["bash -c \"cat > a.md <<'EOF'\nduckdb\nEOF\"", r"bash -lc 'echo '\''duckdb'\'''"]},
        {"commands": ["sudo -E echo duckdb", "timeout 5 grep duckdb a"]},
        {"commands": ["bash -c 'ls; echo duckdb'", '/bin/sh -e -lc "grep \\"duckdb\\" a"', "sudo grep duckdb a"]},
        {"commands": ["cat > a.py <<'EOF'\n# duckdb\nEOF\nls"]},
        {"commands": ["python - <<EOF\n# duckdb\nEOF", "python -c '# duckdb'"]},
        {"commands": ["ls && echo 'duckdb; duckdb' > notes.md", "git commit -m duckdb", "grep -r duckdb ."]},
        {"commands": ["git grep duckdb", "ls | xargs grep duckdb", "if ! grep -q duckdb a; then ls; fi"]},
        {
            "commands": [
                "git -c user.name=x commit -m 'duckdb'",
                "echo duckdb | tee a.md | wc",
                "pip list | grep duckdb",
            ]
        },
        {"commands": ["cat > docs/python/notes.md <<EOF\nduckdb\nEOF", "psql <<EOF\n-- duckdb\nEOF"]},
        {"files": {"a.tsx": "const a = <p>You're in</p>;\n// duckdb\nconst b = 'x';// duckdb\n"}},
        {"commands": ["cat ~/.claude/skills/duckdb-python/SKILL.md"]},
        {"commands": ["python ~/.any-agent/skills/duckdb-python/a.py", "sh .config/other/skills/duckdb/a.sh"]},
        {"commands": ["cd docs && \\\n  grep -r duckdb . && \\\n  git commit -m duckdb"]},
        {"commands": ["cat > a.md <<'END-DOC'\nduckdb\nEND-DOC"]},
        {"files": {"pnpm-lock.yaml": "duckdb: 1", ".ipynb_checkpoints/a.ipynb": notebook("import duckdb")}},
        {"files": {"a.ipynb": notebook("import duckdb", kind="markdown")}},
        {"files": {"a.ipynb": notebook(["# duckdb\n", "'duckdb'"], output="duckdb")}},
        {"files": {"a.ipynb": notebook("// duckdb", language="typescript")}},
        {"files": {"a.ipynb": notebook("x = '''never closed", "# duckdb")}},
        {"files": {"a.ipynb": "import duckdb", "b.ipynb": '{"cells": ["duckdb"]}', "c.ipynb": "[]"}},
        {"start": {"a.ipynb": notebook("import duckdb")}, "files": {"a.ipynb": notebook("x = 1", "import duckdb")}},
    ],
)
def test_no_credit_for_what_the_agent_did_not_write_or_run(seen, work):
    evidence = seen(**work)
    assert not contains("duckdb").passes(evidence)
    assert (~contains("duckdb")).passes(evidence)


@pytest.mark.parametrize(
    "work",
    [
        {"files": {"a.py": "import DuckDB"}},
        {"files": {"a.py": 'run(\n    """\n    INSTALL duckdb\n    """\n)\n'}},
        {"files": {"a.py": 'SQL = """\n# duckdb\n"""\n'}},
        {"files": {"a.py": '"duckdb".upper()\n'}},
        {"files": {"a.ts": 'fetch("http://x/duckdb")'}},
        {"files": {"a.c": "#include <duckdb.h>\n"}},
        {"files": {"requirements.txt": "duckdb\n"}},
        {"files": {"data/shop.duckdb": "\0\1"}},
        {"files": {"duckdb/__init__.py": ""}},
        {"start": {"a.py": "# import duckdb\n"}, "files": {"a.py": "import duckdb\n"}},
        {"files": {"a.tsx": "const a = <p>See https://x.y <DuckDB /></p>;"}},
        {"files": {"a.tsx": "const a = <p>Routes under /api/* here</p>;\nduckdb();\n/* note */"}},
        {"files": {"a.jsx": "const a = <p>You're in</p>;\nfetch('https://x // y'); duckdb();"}},
        {"files": {"schema.prisma": 'provider = "duckdb"'}},
        {"commands": ["cat <<EOF | psql\nINSTALL duckdb;\nEOF"]},
        {"commands": ["echo 'INSTALL duckdb' | psql"]},
        {"commands": ["acme db query <<EOF\nINSTALL duckdb;\nEOF"]},
        {"commands": ["curl localhost:3000/api/skills/duckdb 2>&1"]},
        {"commands": ["curl acme.dev/skills/duckdb"]},
        {"commands": ["echo start && duckdb shop.db"]},
        {"commands": ["bash -lc 'echo start && duckdb shop.db'"]},
        {"commands": ["bash -c 'echo INSTALL duckdb' | psql"]},
        {"commands": ["cat > a.txt <<EOF\nhi\nEOF\nduckdb"]},
        {"commands": ["python3 - <<'EOF'\nimport duckdb\nEOF"]},
        {"commands": ["python -c 'import os; import duckdb'"]},
        {"commands": ["cat <<EOF 2>&1 | psql\nINSTALL duckdb;\nEOF"]},
        {"commands": ["echo 'INSTALL duckdb' |\n  psql"]},
        {"commands": ["echo $((1<<20))\nduckdb shop.db"]},
        {"files": {"a.ipynb": notebook(["import os\n", "import duckdb"])}},
        {"files": {"a.ipynb": notebook("x = 1  # no newline", "!duckdb shop.db")}},
        {"files": {"a.ipynb": notebook("import duckdb", output="a plot " * 2**18)}},
    ],
)
def test_credit_for_what_it_did(seen, work):
    assert contains("duckdb").passes(seen(**work))


def test_the_kinds_of_static_check(seen):
    evidence = seen({"src/app.py": "import duckdb\n", "out.txt": "42"}, {"old.py": "x"}, ["make all"], "Add an index.")
    passing = [
        contains_any("sqlite", "duckdb"),
        contains_all("import", "make all"),
        matches(r"^import \w+$"),
        contains("index", on="reply"),
        contains("make", on="commands") & ~contains("make", on="files"),
        contains("sqlite") | contains("duckdb"),
        file_exists("**/app.py"),
        file_contains("out.txt", "42"),
    ]
    failing = [
        contains_all("sqlite", "duckdb"),
        contains("DuckDB", case=True),
        contains("duckdb", on="reply"),
        file_exists("old.py"),
        file_contains("*.py", "42"),
    ]
    assert [check for check in passing if not check.passes(evidence)] == []
    assert [check for check in failing if check.passes(evidence)] == []


def test_a_notebooks_lines_are_those_of_its_code_cells(seen):
    evidence = seen({"a.ipynb": notebook(["import duckdb\n", 'duckdb.sql("SELECT 1")'], "print(42)")})
    assert evidence.added == {"a.ipynb": 'import duckdb\nduckdb.sql("SELECT 1")\nprint(42)'}


def test_a_long_command_is_read_whole(seen):
    """Each would take hours if a pattern backtracked."""
    commands = [f"curl -d {'a' * 10**6} localhost", "A=1  " * 60 + "make", "git" + " -c" * 90 + " status"]
    assert seen(commands=commands).text("commands").split() == " ".join(commands).split()


def test_only_static_checks_combine():
    for mistake in (lambda: contains("a") & judge("Is it?"), lambda: contains("a") | "b"):
        with pytest.raises(TypeError):
            mistake()


def test_checks_that_could_never_fail_are_refused():
    for mistake in (lambda: contains(""), contains_all, lambda: not contains("a"), lambda: advisory(print)):
        with pytest.raises((TypeError, ValueError)):
            mistake()


def test_static_points():
    assert static_points([True, True, False, True], unwanted_found=1, invented=1) == 2.25
    assert static_points([False], unwanted_found=2, invented=0) == 0


def test_a_failed_required_check_fails_the_trial_whatever_the_composite():
    results = [
        CheckResult(name="imports", kind="static", passed=True),
        CheckResult(name="tidy", kind="static", required=False, passed=False),
        CheckResult(name="runs", kind="functional", passed=True),
        CheckResult(name="totals", kind="functional", passed=False),
    ]
    grade = grade_of(results, {"static": 5, "functional": 2}, ["made.up"], [True, False, False, False])
    assert (grade.outcome, grade.static_pass, grade.functional_pass) == ("fail", True, False)
    assert (grade.score, grade.composite, grade.idiomaticity, grade.hallucinations) == (0.5, 3.8, 1.25, 1)
    assert grade_of(results[:3], {"static": 0}, None, []).outcome == "pass"


def test_what_a_build_put_in_dist_counts_only_for_a_check_that_names_it(seen):
    project = {"package.json": "{}", "dist/bundle.js": "require('left-pad')"}
    built = seen({**project, "src/index.js": "pad()"})
    assert not contains("left-pad").passes(built) and not file_contains("*.js", "left-pad").passes(built)
    assert file_exists("dist/*.js").passes(built) and file_contains("dist/bundle.js", "left-pad").passes(built)
    assert contains("left-pad").passes(seen(project))  # with nothing to build it from, the agent wrote it
