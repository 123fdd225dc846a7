"""Static checks see what a shell command runs, and not the text that it only prints, searches for or stores."""

import pytest

from cohortlab.grading.code import read_source
from cohortlab.grading.commands import what_ran

RUNS = [
    "echo $(duckdb --version)",
    'echo "version: $(duckdb --version)"',
    "echo `date` `duckdb --version`",
    r"echo `echo \`duckdb\``",
    'printf "%s" "$(echo "$(duckdb a)")"',
    "grep -q x <(duckdb a)",
    "echo x > >(duckdb a)",
    'echo x > "$(duckdb a)"',
    'echo "${missing:-$(duckdb a)}"',
    "echo $((1 + $(duckdb a)))",
    'git commit -m "$(duckdb a)"',
    "rows=$(duckdb a)",
    "ROWS=$(duckdb a) echo done",
    'export A="`duckdb a`"',
    "cat > a.md <<EOF\nRows: $(duckdb a)\nEOF",
    "cat > a.md <<EOF\n  it's `duckdb a`\nEOF",
    "cat > a.md <<-EOF\n\t$(duckdb a)\n\tEOF",
    'cat <<< "$(duckdb a)"',
    "bash -c 'echo $(duckdb a)'",
    """bash -c "echo '$(duckdb a)'" """,
    "bash <<'EOF'\necho $(duckdb a)\nEOF",
    "bash <<EOF\necho \\$(duckdb a)\nEOF",
    "eval 'echo a; duckdb a'",
    "f() { echo $(duckdb a); }; f",
    "for row in $(duckdb a); do echo $row; done",
    "while true; do\n  echo `duckdb a`\ndone",
    "case $1 in a) duckdb a;; *) echo no;; esac",
    "if grep -q a b; then duckdb a; fi",
    "$(echo duckdb) a",
    'psql -c "$(cat <<EOF\nINSTALL duckdb;\nEOF\n)"',
    "SQL=$(cat <<'EOF'\nINSTALL duckdb;\nEOF\n)\npsql -c \"$SQL\"",
    "psql <<< 'INSTALL duckdb'",
    "{ echo 'INSTALL duckdb;'; echo 'SELECT 1;'; } | psql",
    "for n in 1 2; do echo 'INSTALL duckdb;'; done | tee log | psql",
    "cd a && python - <<EOF > out 2>&1; ls\nimport duckdb\nEOF",
    "cat > a <<A; cat > b <<B\na\nA\nb\nB\nduckdb a",
    "cat > a <<EOF && duckdb a\ntext\nEOF",
    "echo '<<EOF'\nduckdb a",
    "echo a # <<EOF it's\nduckdb a",
    "echo a#b ${#c} $#; duckdb a",
    "ls | sort | grep a\nduckdb a 2>/dev/null",
    "echo ==\nduckdb a",
    "echo == ; duckdb a",
    "echo a\n\\duckdb a",
    "echo é😀 {😀; duckdb a",
    "duckdb a\nif then fi )",
    "duckdb a\necho 'never closed",
]
CARRIES = [
    "echo '$(duckdb a)' '`duckdb a`'",
    r'echo "\$(duckdb a) \`duckdb a\`"',
    'echo "duckdb $(date) duckdb"',
    "echo $(echo duckdb)",
    "count=$(grep -c duckdb a)",
    'note=$(echo duckdb); echo "$note"',
    "ls $(grep -l duckdb *)",
    "ls `grep -l duckdb *`",
    "wc -l <(grep duckdb a)",
    "cat > a.md <<'EOF'\n$(duckdb a) `duckdb a`\nEOF",
    'cat > a.md <<E"O"F\n$(duckdb a)\nEOF',
    "cat > a.md <<EOF\nduckdb on $(date), \\$(duckdb a)\nEOF",
    "cat > a.md <<EOF\n EOF\nEOFX\nduckdb\nEOF",
    "cat > a.md <<EOF; ls\nduckdb\nEOF",
    "cat > a.md <<EOF &\nduckdb\nEOF",
    "cat > a.md <<EOF\nduckdb",
    "git commit -m \"$(cat <<'EOF'\nUse duckdb (it's quick)\nEOF\n)\"",
    "tee a.md <<< duckdb",
    "bash <<EOF\necho duckdb\nEOF",
    "docker exec db sh -c 'echo duckdb'",
    "bash -o pipefail -c 'grep duckdb a'",
    "eval 'echo duckdb'",
    "f() { echo duckdb; }",
    "case $1 in a) echo duckdb;; esac",
    "(echo duckdb) | tee a.md",
    "{ echo duckdb > a.md; echo 'SELECT 1'; } | psql",
    "echo duckdb && ls 2>/dev/null | awk 1",
    "sudo -u postgres /bin/echo duckdb",
    "find . -name '*.py' -exec grep -l duckdb {} +",
    "ls | xargs -I {} grep duckdb {}",
    "echo `ls # duckdb`",
    'python -c "print(\\"a\\")  # duckdb"',
    "echo 'a; duckdb",
    'echo "a; duckdb',
    "if true; then echo duckdb",
]


@pytest.mark.parametrize("command", RUNS)
def test_what_runs_is_seen(command):
    assert "duckdb" in what_ran(command)


@pytest.mark.parametrize("command", CARRIES)
def test_text_that_is_only_carried_is_not(command):
    assert "duckdb" not in what_ran(command)


def test_a_command_is_seen_as_it_was_typed_on_one_line():
    assert what_ran("A='é b' pip install \\\n  'acme==1.0' a==2 2>&1 |\n  tail -3") == (
        "A='é b' pip install 'acme==1.0' a==2 2>&1 | tail -3"
    )


@pytest.mark.parametrize("filler", ["echo $(", "(", ")", "a|", "a && ", "if a; then ", "eval ", "echo x\n", "${a:-"])
def test_a_deep_or_broken_command_is_read_to_its_end(filler):
    assert "duckdb" in what_ran(filler * 5000 + "duckdb a")


def test_nested_variables_are_not_read_again_at_every_depth():
    assert "duckdb" in what_ran("a=$(grep $(" * 40 + "duckdb" + ")); ls $a" * 40)


def test_a_megabyte_of_text_is_carried():
    text = 'duckdb isn\'t (quite) "done"\n' * 40_000
    assert what_ran(f"cat > a.md <<EOF\n{text}EOF\nls").split() == ["cat", "ls"]


@pytest.mark.parametrize("quote", ["'", '"', "`"])
def test_a_megabyte_of_javascript_with_an_unclosed_quote_is_read(quote):
    """Each would take hours if every escaped quote began a new search."""
    text = read_source("a.js", f"{quote}\\".encode() * 500_000 + b"n\nduckdb(); // sqlite").text
    assert text.endswith("duckdb(); ")


def test_a_file_that_its_lexer_cannot_follow_is_read_to_its_end():
    text = read_source("a.go", b"// sqlite\n" + b'"\\' * 100_000 + b"\nduckdb()").text
    assert "duckdb()" in text and "sqlite" not in text
