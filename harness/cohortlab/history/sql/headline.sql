-- The packages of some environments. The interpreters, and those that suites ask for by name, are marked.
SELECT *, ecosystem = 'interpreter' OR list_contains($named::VARCHAR[], name) AS is_named
FROM packages
WHERE list_contains($environments::VARCHAR[], env_id)
ORDER BY ecosystem DESC, name;
