"""RESULTS.md, the chart and the README's block, from templates in which every value is escaped for its format.

The same results always give the same bytes.
"""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cohortlab import text
from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.history import choosing
from cohortlab.history.database import open_history
from cohortlab.notices import say
from cohortlab.options import PublishOptions
from cohortlab.reporting import groups, lift, plain, scorecard
from cohortlab.reporting.summary import Summary

# A template may use each public function and constant of these modules.
HELPERS = {name: each for module in (groups, lift, plain, scorecard, text) for name, each in vars(module).items()}
TEMPLATES = Path(__file__).parent / "templates"
START, END = b"<!-- cohortlab:results:start -->", b"<!-- cohortlab:results:end -->"


def render(template: Path, **values: object) -> str:
    """Markdown if the template is a .md file, and HTML or SVG otherwise."""
    is_markdown = template.suffix == ".md"
    clean = text.markdown if is_markdown else text.xml_text
    environment = Environment(
        loader=FileSystemLoader(template.parent),
        autoescape=not is_markdown,
        finalize=lambda value: value if isinstance(value, Markup) else clean(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= HELPERS
    return environment.get_template(template.name).render(values)


def publish(root: Path, options: PublishOptions) -> list[Path]:
    """If the README cannot take the block, it writes nothing."""
    with open_history(root) as history:
        summary = Summary.of(history, options.run or choosing.newest_finished(history, not options.allow_rehearsal))
        choosing.refuse_a_replay(history, summary.name)
    if summary.rehearsal and not options.allow_rehearsal:
        raise LabError(
            f"The run {summary.name} is a rehearsal, which measures no model. Name a real one with --run, or add "
            "--allow-rehearsal to publish it marked as one."
        )
    if not summary.card.total["n"]:
        raise LabError(f"The run {summary.name} has no graded trial, so there is no result. Name another with --run.")
    marked = "" if summary.card.run["finished"] else ", marked as unfinished"
    files = {
        "README.md": _with_block(root / "README.md", render(TEMPLATES / "block.md", summary=summary).encode()),
        "RESULTS.md": render(TEMPLATES / "results.md", summary=summary).encode(),
        "results/chart.svg": render(TEMPLATES / "chart.svg", summary=summary).encode(),
    }
    for name, content in files.items():
        write_atomically((root / name).resolve(), content)
    say(f"Published {summary.name}{marked}: {', '.join(files)}")
    return [root / name for name in files]


def _with_block(readme: Path, block: bytes) -> bytes:
    """Every byte outside the markers stays as it is. Without markers, a section is added at the end."""
    text = readme.read_bytes() if readme.is_file() else b""
    if b"\0" in text:
        raise LabError(f"{readme}: not UTF-8 text. Save it as UTF-8.")
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    marked = b"\n".join([START, block.strip(), END]).replace(b"\n", newline)
    if START not in text and END not in text:
        return (newline * 2).join(filter(None, [text.rstrip(b"\r\n"), b"## Results", marked])) + newline
    if (text.count(START), text.count(END)) != (1, 1) or text.index(END) < text.index(START):
        raise LabError(f"{readme}: needs {START.decode()} once, and {END.decode()} once after it. Mend or remove them.")
    return text.partition(START)[0] + marked + text.partition(END)[2]
