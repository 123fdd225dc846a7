-- Each regrade or replay, with each run that holds the same trial, begun at the same moment.
WITH work AS (
    SELECT run, trial_id, t.started_at, kind, runs.started_at AS began
    FROM stored.trials AS t JOIN stored.runs USING (run)
    WHERE kind != 'import'
)
SELECT own.run, other.run
FROM work AS own JOIN work AS other USING (trial_id, started_at)
WHERE own.kind IN ('regrade', 'replay')
GROUP BY own.run, other.run, other.began
ORDER BY other.began, other.run;
