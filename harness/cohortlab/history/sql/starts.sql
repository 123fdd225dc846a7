-- Every run, the latest last. A copy gives way to the run that stands for it.
SELECT run, started_at
FROM stored.runs LEFT JOIN stored.links USING (run)
ORDER BY started_at NULLS FIRST, copy_of IS NULL, run;
