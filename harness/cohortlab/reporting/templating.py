"""Templates in which every value is escaped for its format, so that text stays text."""

import re
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cohortlab import text
from cohortlab.reporting import groups, lift, plain, scorecard
from cohortlab.text import printable

HELPERS = {
    "REHEARSAL": scorecard.REHEARSAL,
    "POSSIBLE": groups.POSSIBLE,
    "CELL_HEADER": scorecard.CELL_HEADER,
    **{
        helper.__name__: helper
        for helper in (
            *(text.change, text.count, text.money, text.percent, text.points, text.rate, text.some),
            *(scorecard.cell_columns, scorecard.findings, scorecard.progress_of),
            *(
                groups.not_counted,
                groups.number,
                groups.possible_rate,
                lift.describe_lift,
            ),
            *(plain.against, plain.given, plain.lift_finding),
        )
    },
}


def render(template: Path, **values: object) -> str:
    """Markdown if the template is a .md file, and HTML or SVG otherwise."""
    is_markdown = template.suffix == ".md"
    clean: Callable[[str], str] = text.markdown if is_markdown else _for_xml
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


def _for_xml(value: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(value))
