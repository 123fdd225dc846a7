"""Finding the change that broke saved work, and failing that, the factor that moved the agent."""
