-- Of one run: the APIs that were invented, and the skills that an agent listed by name alone. The commonest first.
SELECT 'invented' AS list, name, NULL AS agent, count(*) AS trials
FROM (SELECT unnest(invented) AS name FROM stored.trials WHERE run = $run)
GROUP BY name
UNION ALL
SELECT 'listed_by_name', name, agent, count(*)
FROM (SELECT unnest(listed_by_name) AS name, agent FROM stored.trials WHERE run = $run)
GROUP BY name, agent
ORDER BY trials DESC, name, agent;
