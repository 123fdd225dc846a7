"""What a run stores: its records, and the folders that hold them. No other package knows the name of a file there."""
