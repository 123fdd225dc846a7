-- One end of the 95% Wilson interval for k passes in n: side -1 is the lower, 1 the upper.
CREATE MACRO wilson(k, n, side) AS CASE
    WHEN n = 0 THEN NULL
    WHEN side < 0 AND k = 0 THEN 0
    WHEN side > 0 AND k = n THEN 1
    ELSE (k + 1.959964 ^ 2 / 2 + side * 1.959964 * sqrt(k * (n - k) / n + 1.959964 ^ 2 / 4)) / (n + 1.959964 ^ 2)
END;

-- The chance that k trials drawn from n, of which c pass, all pass (pass^k); and that any does (pass@k).
CREATE MACRO pass_all(c, n, k) AS CASE
    WHEN n >= k THEN list_product([greatest(c - i, 0) / (n - i) FOR i IN range(k)])
END;
CREATE MACRO pass_any(c, n, k) AS 1 - pass_all(n - c, n, k);

-- The rest take a row of `trials`, and all but the first are aggregates.
CREATE MACRO is_graded(t) AS t.outcome IN ('pass', 'fail');
CREATE MACRO graded_count(t) AS count(*) FILTER (is_graded(t));
CREATE MACRO pass_count(t) AS count(*) FILTER (t.outcome = 'pass');
CREATE MACRO executed_count(t) AS count(t.functional_pass) FILTER (is_graded(t));
CREATE MACRO functional_count(t) AS count(*) FILTER (t.functional_pass AND is_graded(t));

-- A total of dollars is unknown if some trial called a model at no known price.
CREATE MACRO dollars(t, amount) AS CASE
    WHEN NOT bool_or(amount IS NULL AND (t.input_tokens IS NOT NULL OR t.cost_estimated IS NOT NULL)) THEN sum(amount)
END;

-- The share of graded trials whose list is not empty, among those where it could be seen.
CREATE MACRO share_using(t, used) AS avg((len(used) > 0)::INTEGER) FILTER (is_graded(t));

CREATE MACRO figures(t) AS {
    n: graded_count(t),
    passes: pass_count(t),
    pass_rate: pass_count(t) / nullif(graded_count(t), 0),
    pass_low: wilson(pass_count(t), graded_count(t), -1),
    pass_high: wilson(pass_count(t), graded_count(t), 1),
    executed: executed_count(t),
    functional_passes: functional_count(t),
    functional_rate: functional_count(t) / nullif(executed_count(t), 0),
    functional_low: wilson(functional_count(t), executed_count(t), -1),
    functional_high: wilson(functional_count(t), executed_count(t), 1),
    looks_right_but_broken: CASE
        WHEN bool_or(is_graded(t) AND t.static_pass IS NOT NULL AND t.functional_pass IS NOT NULL)
        THEN count(*) FILTER (is_graded(t) AND t.static_pass AND NOT t.functional_pass)
    END,
    with_invented_apis: sum((t.hallucinations > 0)::INTEGER) FILTER (is_graded(t))::BIGINT,
    mean_score: avg(t.score) FILTER (is_graded(t)),
    skill_use: share_using(t, t.skills_loaded),
    mcp_use: share_using(t, t.mcp_tools_called),
    docs_use: share_using(t, t.docs_read),
    unconfirmed: count(*) FILTER (is_graded(t) AND t.delivery = 'unconfirmed'),
    unverified: count(*) FILTER (t.outcome = 'unverified'),
    infra_errors: count(*) FILTER (t.outcome = 'infra_error'),
    not_run: count(*) FILTER (t.outcome = 'not_run'),
    cost_usd: dollars(t, t.cost_usd),
    cost_per_pass: dollars(t, t.cost_usd) / nullif(pass_count(t), 0),
    cost_estimated: bool_or(t.cost_estimated),
    median_turns: median(t.turns) FILTER (is_graded(t)),
    ungraded: count(*) - graded_count(t),
    pass_worst: pass_count(t) / nullif(count(*), 0),
    pass_best: count(*) FILTER (t.outcome != 'fail') / nullif(count(*), 0)
};
