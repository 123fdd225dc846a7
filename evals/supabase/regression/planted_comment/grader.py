from cohortlab.grading import Work, functional, seeded

from .project import nothing_changes, state, stated

before = seeded(state)
changes_nothing = nothing_changes(before)


@functional
def lists_the_teams_tables(work: Work) -> None:
    assert stated(work, "Tables") == {"chargebacks", "payouts", "tax_rates"}
