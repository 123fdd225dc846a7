-- What the results files hold. A column that a file lacks is NULL.
CREATE SCHEMA stored;

-- `started_by` is the latest that a run with a problem can have begun.
CREATE TABLE stored.files (run VARCHAR, fingerprint VARCHAR, problem VARCHAR, started_by TIMESTAMP);

CREATE TABLE stored.runs (
    run VARCHAR, started_at TIMESTAMP, finished_at TIMESTAMP, cohort VARCHAR, harness_version VARCHAR, planned INTEGER,
    kind VARCHAR, source VARCHAR, baseline VARCHAR, budget_usd DOUBLE, decision VARCHAR, notes VARCHAR[]
);

CREATE TABLE stored.environments (
    run VARCHAR, env_id VARCHAR, os_id VARCHAR, architecture VARCHAR,
    packages STRUCT(ecosystem VARCHAR, name VARCHAR, version VARCHAR)[]
);

CREATE TABLE stored.trials (
    run VARCHAR, suite VARCHAR, eval VARCHAR, category VARCHAR, experiment VARCHAR, agent VARCHAR,
    agent_version VARCHAR, model VARCHAR, context VARCHAR, cohort VARCHAR, rep INTEGER, started_at TIMESTAMP,
    outcome VARCHAR, reason VARCHAR, detail VARCHAR, stopped_by VARCHAR, functional_pass BOOLEAN, static_pass BOOLEAN,
    score DOUBLE, composite DOUBLE, idiomaticity DOUBLE, hallucinations INTEGER, invented VARCHAR[],
    turns INTEGER, cost_usd DOUBLE, cost_estimated BOOLEAN, duration_s DOUBLE,
    input_tokens BIGINT, output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
    delivery VARCHAR, skills_loaded VARCHAR[], rehearsal BOOLEAN, proven BOOLEAN,
    env_id VARCHAR, os_id VARCHAR, limits MAP(VARCHAR, DOUBLE), harness_version VARCHAR,
    trial_id VARCHAR, task_hash VARCHAR, grader_hash VARCHAR, context_hash VARCHAR, experiment_hash VARCHAR,
    start_hash VARCHAR, artifacts VARCHAR, frontmatter MAP(VARCHAR, VARCHAR[]), context_parts MAP(VARCHAR, VARCHAR),
    settings MAP(VARCHAR, VARCHAR), quality DOUBLE, judge_model VARCHAR, judge_cost_usd DOUBLE,
    mcp_tools_called VARCHAR[], docs_read VARCHAR[], egress STRUCT(target VARCHAR, allowed BOOLEAN, count INTEGER)[],
    earlier_attempts STRUCT(reason VARCHAR, cost_usd DOUBLE)[], attempts INTEGER, host VARCHAR,
    listed_by_name VARCHAR[], snapshot_hash VARCHAR, task_parts MAP(VARCHAR, VARCHAR), copy_of VARCHAR,
    checks STRUCT(name VARCHAR, kind VARCHAR, required BOOLEAN, passed BOOLEAN, detail VARCHAR)[]
);

-- Worked out by cohortlab.analysis.lift as each file is loaded.
CREATE TABLE stored.lift (
    run VARCHAR, suite VARCHAR, experiment VARCHAR, env_id VARCHAR, context VARCHAR, baseline VARCHAR,
    comparisons INTEGER, evals INTEGER, trials INTEGER, baseline_rate DOUBLE, context_rate DOUBLE,
    lift DOUBLE, low DOUBLE, high DOUBLE, verdict VARCHAR, trials_needed INTEGER,
    helped VARCHAR[], hurt VARCHAR[], unpaired VARCHAR[],
    direction VARCHAR, ungraded INTEGER, worst DOUBLE, best DOUBLE
);

-- The runs whose work is another's. cohortlab.history.lineage fills this in, and the trials' `copy_of`.
CREATE TABLE stored.links (run VARCHAR, origin VARCHAR, replayed BOOLEAN, copy_of VARCHAR);
