-- The trials of one run that did not pass, each with its failed checks.
SELECT
    suite, eval, experiment, context, rep, outcome, reason, detail, stopped_by, artifacts, started_at,
    list_filter(checks, lambda result: result.passed IS NOT TRUE) AS checks
FROM stored.trials
WHERE run = $run AND outcome != 'pass'
ORDER BY suite, eval, experiment, context, rep;
