-- The runs that stand for the lab, newest first: no copy, replay or run of a study, and of a weekly job its pinned side.
-- Among the gradings of one run's work, a finished one comes first.
SELECT
    run,
    graded,
    run IN (SELECT run FROM stored.trials WHERE rehearsal) AS scripted,
    cohort,
    coalesce((SELECT started_at FROM stored.runs AS first WHERE first.run = origin), started_at) AS worked_at
FROM runs
JOIN stored.origins USING (run)
WHERE NOT replayed AND runs.copy_of IS NULL
    AND runs.role = 'measurement' AND runs.side IS DISTINCT FROM 'latest'
ORDER BY worked_at DESC NULLS LAST, finished DESC, started_at DESC NULLS LAST, run DESC;
