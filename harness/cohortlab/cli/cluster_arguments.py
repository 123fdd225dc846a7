"""The options that spread a run over several machines."""

import argparse


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    """None is built in yet."""
