-- The mean cost of a real, graded trial, from the cell up to the model. A column that is rolled up is NULL.
SELECT agent, model, suite, eval, context, avg(cost_usd) AS mean_usd, count(*) AS trials
FROM stored.trials
WHERE NOT rehearsal
    AND copy_of IS NULL
    AND outcome IN ('pass', 'fail', 'unverified')
    AND cost_usd IS NOT NULL
    AND run IN (SELECT run FROM stored.runs WHERE kind IN ('run', 'import'))
GROUP BY agent, model, ROLLUP (suite, eval, context);
