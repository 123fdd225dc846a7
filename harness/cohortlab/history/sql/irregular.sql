-- The copies, and the runs with more or fewer records than they planned.
SELECT run, copy_of, planned, coalesce(records, 0) AS records
FROM stored.runs
LEFT JOIN stored.links USING (run)
LEFT JOIN (SELECT run, count(*) AS records FROM stored.trials GROUP BY run) USING (run)
WHERE copy_of NOT NULL OR planned != coalesce(records, 0)
ORDER BY run;
