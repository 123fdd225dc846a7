"""The compare command."""

from argparse import Namespace

from cohortlab.collector import uncollected
from cohortlab.history.comparison import Comparison
from cohortlab.lab.root import find_root
from cohortlab.report.comparison import comparison_data, render_comparison
from cohortlab.report.text import show, show_json


@uncollected()
def compare(args: Namespace) -> int:
    comparison = Comparison.of(find_root(), args.before, args.after)
    if args.json:
        show_json(comparison_data(comparison))
    else:
        show(render_comparison(comparison))
    return 0
