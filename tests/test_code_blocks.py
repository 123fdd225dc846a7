import pytest

from cohortlab.agents.api.blocks import files_in, render


@pytest.mark.parametrize(
    "reply",
    [
        '```ts file="app/[id]/page.tsx"\nx\n```',
        "```tsx path=app/[id]/page.tsx\r\nx\r\n```",
        "```tsx:app/[id]/page.tsx\nx\n```",
        "```app/[id]/page.tsx\nx\n```",
        "### `app/[id]/page.tsx`\n\n```tsx\nx\n```",
        "1. **File: /workspace/app/[id]/page.tsx**\n   ```tsx\n   x\n   ```",
        '```ts file="app/[id]/page.tsx"\nold\n```\nOr better:\n```ts file="app/[id]/page.tsx"\nx\n```',
    ],
)
def test_the_ways_that_models_label_a_file(reply):
    assert {path: file.data for path, file in files_in(reply).items()} == {"app/[id]/page.tsx": b"x\n"}


def test_a_block_with_no_path_or_one_outside_the_workspace_is_not_saved():
    assert files_in('Run this.\n```sh\nnpm i\n```\n```py file="../a.py"\nx\n```\n```py file="/etc/a"\nx\n```') == {}


def test_a_file_that_holds_a_fence_survives():
    text = "Use:\n```py\nx\n```\n"
    assert files_in(render("README.md", text))["README.md"].data.decode() == text


def test_a_block_inside_a_block_of_the_same_fence_costs_no_file():
    readme = "Run:\n```bash\npython main.py\n```\nThat is all.\n"
    files = files_in(f'```md file="README.md"\n{readme}```\n\n```python file="main.py"\nprint(42)\n```')
    assert {path: file.data.decode() for path, file in files.items()} == {"README.md": readme, "main.py": "print(42)\n"}


@pytest.mark.parametrize("next_file", ['```py file="b.py"\ny\n```\nRun:\n```\nb\n```', "### b.py\n```py\ny\n```"])
def test_a_labelled_fence_in_a_string_costs_no_file(next_file):
    code = 'PROMPT = """Begin with\n```json\n"""\n'
    files = files_in(f'```py file="a.py"\n{code}```\nAnd:\n{next_file}')
    assert {path: file.data.decode() for path, file in files.items()} == {"a.py": code, "b.py": "y\n"}
