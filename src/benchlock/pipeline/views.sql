-- The public views. docs/sql.md describes them, and a released column is never removed.

CREATE TEMP VIEW leaderboard AS FROM _runs;

CREATE TEMP VIEW _keys AS SELECT experiment, run_id, model, condition, kind FROM _runs;

CREATE TEMP VIEW scenarios AS
SELECT experiment, scenario_id, system, prompt, target::JSON AS target, inputs::JSON AS inputs,
       slices::JSON AS slices, cluster, task::JSON AS task
FROM _scenarios;

CREATE TEMP VIEW calls AS
SELECT _keys.*, scenario_id, repeat, turn, attempt, try_id,
       make_timestamp(at_us) AS sent_at, http_status, fault, message, finish_reason, served_model,
       decode(request, 'replace') AS request, decode(response, 'replace') AS response,
       input_tokens, output_tokens, cached_tokens, reasoning_tokens,
       cost_nanos / 1e9 AS cost_usd, charged_nanos / 1e9 AS charged_usd, latency_ms,
       requested::JSON AS requested, sent::JSON AS sent, reported::JSON AS reported,
       request AS request_bytes, response AS response_bytes
FROM _records JOIN _keys USING (experiment, run_id)
WHERE attempt IS NOT NULL;

CREATE TEMP VIEW trials AS
SELECT _keys.*, scenario_id, repeat, _answers.status, text, finish_reason, passed, cause,
       answer, format_error, loss, scorer_fault, try_id, trace
FROM _answers
JOIN _verdicts USING (experiment, run_id, scenario_id, repeat)
JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW checks AS
SELECT _keys.*, scenario_id, repeat, name, passed, expected, actual
FROM _checks JOIN _keys USING (experiment, run_id);

CREATE TEMP VIEW measures AS
SELECT _keys.*, scenario_id, repeat, _measures.kind AS reading, name, value
FROM _measures JOIN _keys USING (experiment, run_id);
