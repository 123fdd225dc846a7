-- The weekly figures of these suites, in the order in which they were measured. Bisect's swaps are no part of a trend.
SELECT weekly.*, began, eval_set
FROM weekly
JOIN (
    SELECT
        week, suite, experiment, agent, model, context, cohort, env_id,
        min(started_at) AS began,
        list(DISTINCT [eval, task_hash, grader_hash]) FILTER (is_graded(t)) AS eval_set
    FROM measured AS t
    GROUP BY ALL
) AS more
    ON (weekly.week, weekly.suite, weekly.experiment, weekly.context) = (more.week, more.suite, more.experiment, more.context)
    AND (weekly.agent, weekly.model, weekly.cohort, weekly.env_id)
        IS NOT DISTINCT FROM (more.agent, more.model, more.cohort, more.env_id)
WHERE n > 0 AND weekly.week NOT NULL AND list_contains($suites, weekly.suite)
    AND NOT contains(coalesce(weekly.cohort, ''), '+')
ORDER BY weekly.suite, weekly.experiment, weekly.week, began, weekly.env_id, weekly.context;
