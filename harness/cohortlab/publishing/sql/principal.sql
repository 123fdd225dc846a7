-- The runs that stand for the lab, newest first: no replay, no swap of bisect's, and of a weekly job its pinned side.
SELECT
    run,
    graded,
    run IN (SELECT run FROM stored.trials WHERE rehearsal) AS scripted,
    cohort
FROM runs
JOIN stored.origins USING (run)
WHERE NOT replayed AND origin NOT LIKE 'swap-%' AND regexp_extract(origin, $weekly, 2) != 'latest'
ORDER BY
    coalesce((SELECT started_at FROM stored.runs AS first WHERE first.run = origin), started_at) DESC NULLS LAST,
    started_at DESC NULLS LAST,
    run DESC;
