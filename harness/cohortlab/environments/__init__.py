"""Locks a cohort, builds its images, and reads back what is really installed."""
