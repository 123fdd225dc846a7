"""Finding the change that broke saved work, and failing that, the factor that moved the agent."""

CONTROL = "control"  # in place of a factor: the earlier setup, run afresh
