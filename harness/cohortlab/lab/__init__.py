"""Reads suites, evals, experiments and cohorts into frozen models. Unknown keys are errors."""
