"""The scripted model behind --rehearse: a provider that drives real agents, and measures no model."""
