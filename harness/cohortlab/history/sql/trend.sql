-- The weekly figures of these suites, in the order in which they were measured.
SELECT * EXCLUDE (figures), figures.*
FROM (
    SELECT
        week, suite, experiment, agent, model, context, cohort, env_id,
        min(started_at) AS began,
        count(DISTINCT eval) FILTER (is_graded(t)) AS evals,
        list(DISTINCT [eval, task_hash, grader_hash]) FILTER (is_graded(t)) AS eval_set,
        list(DISTINCT [eval, context_hash]) FILTER (is_graded(t) AND context_hash NOT NULL) AS context_set,
        figures(t) AS figures
    FROM measured AS t
    WHERE week NOT NULL AND list_contains($suites, suite)
    GROUP BY week, suite, experiment, agent, model, context, cohort, env_id
)
WHERE figures.n > 0
ORDER BY suite, experiment, week, began, env_id, context;
