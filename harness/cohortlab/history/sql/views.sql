-- One end of the 95% Wilson interval for k passes in n: side -1 is the lower, 1 the upper.
CREATE MACRO wilson(k, n, side) AS CASE
    WHEN n = 0 THEN NULL
    WHEN side < 0 AND k = 0 THEN 0
    WHEN side > 0 AND k = n THEN 1
    ELSE (k + 1.959964 ^ 2 / 2 + side * 1.959964 * sqrt(k * (n - k) / n + 1.959964 ^ 2 / 4)) / (n + 1.959964 ^ 2)
END;

CREATE VIEW trials AS SELECT * EXCLUDE (checks) FROM stored.trials;

CREATE VIEW checks AS
SELECT run, trial_id, suite, eval, experiment, context, rep, unnest(checks, recursive := true) FROM stored.trials;

CREATE VIEW runs AS
SELECT runs.*, coalesce(trials, 0) AS trials, coalesce(graded, 0) AS graded, rehearsal, cost_usd
FROM stored.runs
LEFT JOIN (
    SELECT
        run,
        count(*) AS trials,
        count(*) FILTER (outcome IN ('pass', 'fail')) AS graded,
        bool_and(rehearsal) AS rehearsal,
        CASE WHEN NOT bool_or(cost_usd IS NULL AND input_tokens IS NOT NULL) THEN sum(cost_usd) END AS cost_usd
    FROM stored.trials
    GROUP BY run
) USING (run);

-- One row for each env_id, so that a join with trials never multiplies them.
CREATE VIEW environments AS
SELECT env_id, list(DISTINCT architecture) AS architectures, list(DISTINCT os_id) AS os_ids
FROM stored.environments
GROUP BY env_id;

CREATE VIEW packages AS
SELECT DISTINCT env_id, ecosystem, name, version
FROM (SELECT env_id, unnest(packages, recursive := true) FROM stored.environments)
WHERE ecosystem IN ('interpreter', 'python', 'npm');

CREATE VIEW system_packages AS
SELECT DISTINCT os_id, ecosystem, name, version
FROM (SELECT os_id, unnest(packages, recursive := true) FROM stored.environments)
WHERE ecosystem IN ('deb', 'conda');

CREATE VIEW scorecard AS
SELECT
    run, suite, eval, experiment, agent, agent_version, model, context, cohort, env_id, rehearsal, proven,
    count(*) FILTER (outcome IN ('pass', 'fail')) AS n,
    count(*) FILTER (outcome = 'pass') AS passes,
    passes / nullif(n, 0) AS pass_rate,
    wilson(passes, n, -1) AS pass_low,
    wilson(passes, n, 1) AS pass_high,
    count(functional_pass) FILTER (outcome IN ('pass', 'fail')) AS executed,
    count(*) FILTER (functional_pass AND outcome IN ('pass', 'fail')) AS functional_passes,
    count(*) FILTER (outcome = 'unverified') AS unverified,
    count(*) FILTER (outcome = 'infra_error') AS infra_errors,
    count(*) FILTER (outcome = 'not_run') AS not_run,
    CASE WHEN NOT bool_or(cost_usd IS NULL AND input_tokens IS NOT NULL) THEN sum(cost_usd) END AS cost_usd,
    bool_or(cost_estimated) AS cost_estimated,
    median(turns) FILTER (outcome IN ('pass', 'fail')) AS median_turns
FROM trials
GROUP BY run, suite, eval, experiment, agent, agent_version, model, context, cohort, env_id, rehearsal, proven;
