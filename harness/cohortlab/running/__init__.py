"""Planning a run, running one trial, scheduling many, and the canary."""
