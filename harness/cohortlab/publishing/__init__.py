"""A run, told to people who did not start it: in plain words, as Markdown and as a chart."""
