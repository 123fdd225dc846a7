"""The weekly job: its settings, its steps, its verdict, and the container that runs it on time."""
