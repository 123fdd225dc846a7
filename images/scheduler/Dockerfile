# Runs a lab's weekly job from cron. `cohortlab scheduler start` builds it, on layers that hold cron and install.sh's
# packages, and starts it with the lab at /lab, the engine's socket, and the keys as files in /run/secrets.
ARG BASE
FROM ${BASE}
COPY start.sh tick.sh /opt/scheduler/
COPY crontab /etc/cron.d/cohortlab
COPY harness /opt/scheduler/harness
WORKDIR /lab
ENTRYPOINT ["bash", "/opt/scheduler/start.sh"]
CMD []
