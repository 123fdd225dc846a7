"""The report: one HTML page that needs no account and no network."""
