-- The public views. docs/sql.md describes them, and a released column is never removed.

-- Null where the text is not JSON. DuckDB refuses the escape of a lone surrogate, so that is dropped.
CREATE TEMP MACRO as_json(text) AS coalesce(
    try_cast(text AS JSON),
    try_cast(regexp_replace(
        text, '(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..', '\1', 'g'
    ) AS JSON)
);

CREATE TEMP VIEW leaderboard AS FROM _runs;

CREATE TEMP VIEW suite_scores AS
SELECT experiment, run_id, model, condition, kind, baseline, _suites.* EXCLUDE (experiment, run_id)
FROM _suites JOIN _runs USING (experiment, run_id);

CREATE TEMP VIEW comparisons AS
SELECT _gaps.experiment, a AS run_id, one.model, one.condition, one.kind,
       b AS against_run_id, other.model AS against_model, other.condition AS against_condition,
       other.baseline AS against_baseline,
       difference, _gaps.low, _gaps.high, p, p_holm, wins, losses, scenarios
FROM _gaps
JOIN _runs AS one ON (one.experiment, one.run_id) = (_gaps.experiment, a)
JOIN _runs AS other ON (other.experiment, other.run_id) = (_gaps.experiment, b);

CREATE TEMP VIEW _keys AS SELECT experiment, run_id, model, condition, kind FROM _runs
UNION ALL SELECT experiment, run_id, model, observer, 'judge' FROM _observers;

CREATE TEMP VIEW pass_at_k AS
SELECT _keys.*, k, pass_at_k, pass_all_k FROM _by_k JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW metrics AS
SELECT _keys.*, suite, task, name, value, is_score FROM _metrics JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW _asked AS
SELECT experiment, condition, scenario_id, system, prompt, as_json(target) AS target,
       as_json(
           CASE WHEN quotes IS NULL THEN inputs ELSE _with_quotes(inputs, quotes, system, prompt) END
       ) AS inputs,
       as_json(slices) AS slices, cluster, as_json(task) AS task,
       as_json(fewshot) AS fewshot, as_json(messages) AS messages, as_json(images) AS images,
       as_json(choices) AS choices, as_json(tools) AS tools, as_json(follow_ups) AS follow_ups,
       as_json(continuations) AS continuations, is_raw IS NOT NULL AS is_raw,
       as_json(generation) AS generation, as_json(given) AS given
FROM _scenarios WHERE image IS NULL;

CREATE TEMP VIEW scenarios AS SELECT * EXCLUDE condition FROM _asked WHERE condition IS NULL;

CREATE TEMP VIEW wordings AS FROM _asked WHERE condition IS NOT NULL;

CREATE TEMP VIEW images AS
SELECT DISTINCT ON (experiment, scenario_id) experiment, scenario_id AS sha256, image AS data
FROM _every_scenario WHERE image IS NOT NULL;

-- A request as it was sent, with each image back in the place of its hash.
CREATE TEMP MACRO with_images(body) AS (
    SELECT list_reduce(
        list_prepend(body, list(sha256 || to_base64(data))),
        lambda text, image: replace(text, '\u003cimage ' || image[:64] || '\u003e', image[65:])
    )
    FROM (SELECT DISTINCT sha256, data FROM images) WHERE contains(body, sha256)
);

-- A recorded request names each long text of its scenario by its hash.
CREATE TEMP VIEW _sent AS
SELECT * REPLACE (
    CASE WHEN contains(decode(request, 'replace'), '\u003ctext ') AND _keys.kind <> 'judge'
    THEN _with_texts(experiment, run_id, scenario_id, request) ELSE request END AS request
)
FROM _records JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW calls AS
SELECT experiment, run_id, model, condition, kind, scenario_id, repeat, turn, attempt, try_id,
       make_timestamp(at_us) AS sent_at, http_status, fault, message, finish_reason, served_model,
       decode(request, 'replace') AS request, decode(response, 'replace') AS response,
       input_tokens, output_tokens, cached_tokens, reasoning_tokens,
       cost_nanos / 1e9 AS cost_usd, charged_nanos / 1e9 AS charged_usd, latency_ms,
       as_json(requested) AS requested, as_json(sent) AS sent, as_json(reported) AS reported,
       as_json(decode(request, 'replace')) AS request_json,
       coalesce(
           as_json(decode(response, 'replace')), as_json(_assembled(provider, decoding, response))
       ) AS response_json,
       request AS request_bytes, response AS response_bytes,
       as_json(reused_from) AS reused_from,
       make_timestamp(coalesce((reused_from ->> 'at_us')::BIGINT, at_us)) AS bought_at,
       used_model
FROM (SELECT *, coalesce(used_model, '') AS asked FROM _sent)
LEFT JOIN _providers USING (experiment, run_id, asked)
WHERE attempt IS NOT NULL;

CREATE TEMP VIEW trials AS
SELECT _keys.*, scenario_id, repeat, _verdicts.status, text, finish_reason, passed, cause,
       as_json(answer) AS answer, format_error,
       CASE WHEN _answers.status = _verdicts.status THEN loss ELSE cause END AS loss,
       scorer_fault, try_id, as_json(trace) AS trace,
       as_json(tool_calls) AS tool_calls,
       value, reasoning, as_json(reused_from) AS reused_from,
       CASE WHEN (experiment, run_id) IN (SELECT (experiment, run_id) FROM _suites)
       THEN split_part(scenario_id, '/', 1) END AS suite
FROM _answers
JOIN _verdicts USING (experiment, run_id, scenario_id, repeat)
JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW observations AS
SELECT _keys.*, scenario_id, repeat, entry.value ->> 'observer' AS observer, entry.key,
       entry.value -> 'finding' AS finding, entry.value ->> 'loss' AS loss,
       entry.value ->> 'try_id' AS try_id
FROM _answers JOIN _keys USING (experiment, run_id), json_each(observed) AS entry;

CREATE TEMP VIEW labels AS
SELECT experiment, run_id, model, condition, kind, scenario_id, repeat, item, value = 1 AS passed,
       value, judge_value, _labels.by AS labelled_by, _labels.at::TIMESTAMP AS labelled_at
FROM _labels LEFT JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW checks AS
SELECT _keys.*, scenario_id, repeat, name, passed, expected, actual
FROM _checks JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW measures AS
SELECT _keys.*, scenario_id, repeat, _measures.kind AS reading, name, value
FROM _measures JOIN _keys USING (experiment, run_id)
-- Earlier verdicts are those of recorded runs, and not of baselines that are code.
WHERE NOT (_measures.kind = 'earlier' AND run_id = model || '-baseline');
