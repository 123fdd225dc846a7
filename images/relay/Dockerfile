# The last layer of every image, so that a new release of the harness rebuilds no packages.
ARG BASE
FROM ${BASE}
COPY relay.py /opt/cohortlab/relay.py
