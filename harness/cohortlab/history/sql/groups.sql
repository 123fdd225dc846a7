-- The figures for each group of trials. cohortlab.history.groups fills in the source and the dimensions; a trial with
-- several values of a dimension is in the group of each.
WITH labelled AS (
    SELECT t.*, [{labels}]::VARCHAR[] AS labels
    FROM {source} AS t{joins}
    WHERE $runs::VARCHAR[] IS NULL OR list_contains($runs, t.run)
),
cells AS (
    SELECT labels, rehearsal, graded_count(t) AS n, pass_count(t) AS passes
    FROM labelled AS t
    GROUP BY labels, rehearsal, suite, eval, task_hash, grader_hash, experiment, model, context, env_id
),
draws AS (SELECT coalesce($k::INTEGER, least(3, min(n) FILTER (n > 0))) AS k FROM cells),
repeats AS (
    SELECT labels, rehearsal, k, avg(pass_any(passes, n, k)) AS pass_at_k, avg(pass_all(passes, n, k)) AS pass_all_k
    FROM cells, draws
    GROUP BY labels, rehearsal, k
),
groups AS (
    SELECT
        labels,
        rehearsal,
        unnest(figures(t)),
        count(DISTINCT env_id) AS environments,
        coalesce(list_sort(list(DISTINCT suite || '/' || eval) FILTER (is_graded(t))), []) AS evals,
        count(DISTINCT (suite, eval, task_hash, grader_hash)) FILTER (is_graded(t)) AS eval_versions
    FROM labelled AS t
    GROUP BY labels, rehearsal
)
FROM groups JOIN repeats USING (labels, rehearsal) ORDER BY rehearsal, labels;
