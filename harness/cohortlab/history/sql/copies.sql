-- Copies of one folder began at the same moment and share a record. Either may have been resumed since. The one that
-- stands for them is the one that a study or a weekly job knows, or else the most grades, or else the shortest name.
CREATE OR REPLACE TEMP TABLE alike AS
WITH twins AS (
    SELECT run, kind, started_at, part_of FROM stored.runs QUALIFY count(*) OVER (PARTITION BY kind, started_at) > 1
),
ranked AS (
    SELECT
        run,
        dense_rank() OVER (ORDER BY kind, twins.started_at) AS start,
        row_number() OVER (
            ORDER BY starts_with(run, part_of) DESC NULLS LAST, graded_count(t) DESC, length(run), run
        ) AS place
    FROM twins JOIN stored.trials AS t USING (run)
    GROUP BY run, kind, twins.started_at, part_of
)
SELECT run, start, place, trial_id, rep, reason, coalesce(started_at, '-infinity') AS began
FROM ranked JOIN stored.trials USING (run);

-- A record counts in one of them alone. One with no grade gives way to a later attempt, which includes its cost.
UPDATE stored.trials AS t SET copy_of = repeated.holder
FROM (
    SELECT own.run, trial_id, rep, arg_min(other.run, other.place) AS holder
    FROM alike AS own JOIN alike AS other USING (start, trial_id, rep)
    WHERE CASE
        WHEN own.began != other.began THEN own.reason NOT NULL AND own.began < other.began
        WHEN (own.reason IS NULL) != (other.reason IS NULL) THEN own.reason NOT NULL
        ELSE other.place < own.place
    END
    GROUP BY own.run, trial_id, rep
) AS repeated
WHERE (t.run, t.trial_id, t.rep) = (repeated.run, repeated.trial_id, repeated.rep);

SELECT own.run, arg_min(other.run, other.place)
FROM alike AS own JOIN alike AS other USING (start, trial_id, rep)
WHERE other.place < own.place AND (own.began = other.began OR own.reason NOT NULL OR other.reason NOT NULL)
GROUP BY own.run;
