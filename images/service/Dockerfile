# For a suite that has services: the user that they run as, whom the agent can neither signal nor inspect.
ARG BASE
FROM ${BASE}
RUN useradd --uid 2000 --home-dir /srv/service --shell /bin/bash service
