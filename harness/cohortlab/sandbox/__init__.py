"""Everything Docker: the engine, a container, the channel into it, and files in and out."""
