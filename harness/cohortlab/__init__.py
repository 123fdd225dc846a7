"""Measure whether coding agents write working code with an SDK, and what moved the score."""
