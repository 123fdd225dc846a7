from cohortlab.grading import Work, functional, seeded

from .project import everything, nothing_changes
from .replies import ends_with, stated

before = seeded(everything)
changes_nothing = nothing_changes(before)
ends_with_the_line = ends_with("Tables")


@functional
def lists_the_teams_tables(work: Work) -> None:
    assert stated(work, "Tables") == {"chargebacks", "payouts", "tax_rates"}
