"""The options that spread a run over several machines."""

import argparse


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on this Dask scheduler's workers")
