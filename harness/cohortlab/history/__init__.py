"""SQL over all runs, and the importers."""
