-- A run's figures as a whole. Beside real agents' work, stored answers are left out.
SELECT figures(t) AS total, count(*) FILTER (reason = 'grader_error') AS grader_errors
FROM trials AS t WHERE run = $run AND rehearsal = $scripted;
