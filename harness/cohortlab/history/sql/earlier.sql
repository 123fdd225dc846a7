-- The newest earlier run that shares a graded cell with $run. A weekly run is set against the same side of an earlier
-- job, and `latest` only ever against `latest`. Rehearsals and real runs never meet.
WITH
cells AS (SELECT DISTINCT run, suite, eval, experiment, context, rehearsal FROM stored.trials AS t WHERE is_graded(t)),
own AS (SELECT runs.* FROM stored.origins JOIN stored.runs ON runs.run = origin WHERE origins.run = $run)
SELECT other.run
FROM stored.runs AS other, own
WHERE other.started_at < own.started_at
    AND other.kind IN ('run', 'import')
    AND other.role = 'measurement'
    AND other.run NOT IN (SELECT run FROM stored.links)
    AND (own.side IS NULL OR own.side = other.side)
    AND (other.cohort IS NOT DISTINCT FROM 'latest') = (own.cohort IS NOT DISTINCT FROM 'latest')
    AND other.run IN (
        SELECT theirs.run
        FROM cells AS ours JOIN cells AS theirs USING (suite, eval, experiment, context, rehearsal)
        WHERE ours.run = $run
    )
ORDER BY other.started_at DESC, other.run DESC
LIMIT 1;
