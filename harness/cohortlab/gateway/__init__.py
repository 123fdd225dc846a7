"""A trial's only way out: it swaps a token for the real key, streams the answer back, and keeps the ledger."""
