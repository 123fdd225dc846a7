-- The figures for each group of trials. cohortlab.history.groups fills in the source and the dimensions; a trial with
-- several values of a dimension is in the group of each.
WITH labelled AS (
    SELECT t.*, [{labels}]::VARCHAR[] AS labels
    FROM {source} AS t{joins}
    WHERE $runs::VARCHAR[] IS NULL OR list_contains($runs, t.run)
),
cells AS (
    SELECT
        labels, rehearsal, suite, eval, task_hash, grader_hash, context, context_hash, env_id,
        graded_count(t) AS n, pass_count(t) AS passes
    FROM labelled AS t
    GROUP BY labels, rehearsal, suite, eval, task_hash, grader_hash, experiment, model, context, context_hash, env_id
),
draws AS (SELECT coalesce($k::BIGINT, least(3, min(n) FILTER (n > 0))) AS k FROM cells),
across_cells AS (
    SELECT
        labels,
        rehearsal,
        count(DISTINCT env_id) AS environments,
        coalesce(list_sort(list(DISTINCT suite || '/' || eval) FILTER (n > 0)), []) AS evals,
        count(DISTINCT (suite, eval, task_hash, grader_hash)) FILTER (n > 0) AS eval_versions,
        count(DISTINCT (suite, eval, context, context_hash)) FILTER (n > 0)
            > count(DISTINCT (suite, eval, context)) FILTER (n > 0) AS pools_context_versions,
        k,
        avg(pass_any(passes, n, k)) AS pass_at_k,
        avg(pass_all(passes, n, k)) AS pass_all_k
    FROM cells, draws
    GROUP BY labels, rehearsal, k
),
groups AS (SELECT labels, rehearsal, figures(t) AS figures FROM labelled AS t GROUP BY labels, rehearsal)
SELECT labels, rehearsal, figures.*, across_cells.* EXCLUDE (labels, rehearsal)
FROM groups JOIN across_cells USING (labels, rehearsal)
ORDER BY rehearsal, labels;
