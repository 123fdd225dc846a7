"""Where an exporter of your own finds the type of the runs that it is given."""

from cohortlab.results.records import RunRecord

__all__ = ["RunRecord"]
