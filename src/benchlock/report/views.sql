-- The public views. A released column is never removed.
-- `make docs` writes docs/reference/sql.md from the comment above each view, and from these keys:
--   experiment, run_id: the experiment and the run
--   model, condition: the run's model or baseline, and its condition (`default` where there is none)
--   kind: `planned` or `unplanned`. Never pool the two. A judge's calls have `judge`
--   scenario_id, repeat: the trial. Repeats count from 0

-- Null where the text is not JSON. DuckDB refuses the escape of a lone surrogate, so that is dropped.
CREATE TEMP MACRO as_json(text) AS coalesce(
    try_cast(text AS JSON),
    try_cast(regexp_replace(
        text, '(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..', '\1', 'g'
    ) AS JSON)
);

-- A row per run, baselines included.
--   status: `scored`, `error` or `incomplete`
--   trials, answered, passed, lost, pending: counts of trials
--   score, low, high: the score and its 95% interval, from 0 to 1. Null unless `scored`
--   calls, cost_usd: HTTP attempts and their cost, which is null if any call's is unknown
--   baseline: whether it is a baseline
--   purpose: `planned`, `baseline`, `again`, `override`, `filter`, `draft`, `dev` or `import`
--   reason: what was given to `--again`
--   cause: why trials are lost or pending, or what the scorer raised
--   group: letters shared by planned runs that cannot be told apart. Write it as `"group"`
--   unplanned_group: the same for unplanned runs
--   plan: the hash of the plan that it ran under
--   rank: its place in its ranking, from 1. Null for a baseline and for a run with no score
--   judge: the model whose verdicts make the score, if any
--   label: what reports call it
--   reused: how many answers were reused. They are not among `calls`
--   cut_off: how many replies were cut off. Null unless `scored`
CREATE TEMP VIEW leaderboard AS FROM _runs;

-- A row per run and suite of a battery.
--   suite, weight: the suite, and its share of the mean
--   baseline, trials, answered, passed, lost, score, low, high, group, judge, label: as in `leaderboard`
CREATE TEMP VIEW suite_scores AS
SELECT experiment, run_id, model, condition, kind, baseline,
       _suites.* EXCLUDE (experiment, run_id), label
FROM _suites JOIN _runs USING (experiment, run_id);

-- A row per tested pair of runs. The first has the higher score, or is the model against a baseline.
--   against_run_id, against_model, against_condition, against_baseline: the second run
--   difference, low, high: the first score less the second, and its 95% interval
--   p, p_holm: the paired test's p-value, before and after Holm's correction
--   wins, losses, scenarios: the scenarios where the first is better, is worse, and both answered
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

-- A row per scored run with repeats, and each k up to their number.
--   k, pass_at_k, pass_all_k: the chance that at least one of k trials passes, and that all do
CREATE TEMP VIEW pass_at_k AS
SELECT _keys.*, k, pass_at_k, pass_all_k FROM _by_k JOIN _keys USING (experiment, run_id);

-- A row per figure that lm-eval gives a run.
--   suite: a battery's suite, or null
--   task: a group's task or inner group. Null for the suite as a whole
--   name, value: the metric, with its filter after a comma, as lm-eval aggregates it
--   is_score: whether it is the metric that makes the score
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

-- A row per scenario of the frozen plan as last amended or, with nothing frozen, of the latest draft.
--   system, prompt: the suite's system prompt and the rendered prompt
--   target: JSON: the label
--   inputs: JSON: the values that the prompt was made from
--   slices: JSON: its value in each slice
--   cluster: shared by scenarios that are not independent
--   task: JSON: where an agent works and for how long
--   fewshot, messages, choices, tools, follow_ups: JSON: what else it sends, or null
--   images: JSON: the SHA-256 of each of its images
--   continuations: JSON: each context (null for the prompt) and text whose likelihood is asked for
--   is_raw: whether it is sent with no chat template
--   generation: JSON: its own settings, or null
--   given: JSON: the `inputs` that an application gets, or null
CREATE TEMP VIEW scenarios AS SELECT * EXCLUDE condition FROM _asked WHERE condition IS NULL;

-- The scenarios again, for each condition that has its own prompt or options.
--   system, prompt, fewshot, messages, images, choices, tools, follow_ups: as that condition sends them
--   target, inputs, slices, cluster, task, continuations, is_raw, generation, given: as in `scenarios`
CREATE TEMP VIEW wordings AS FROM _asked WHERE condition IS NOT NULL;

-- A row per image that any run was sent.
--   sha256: its hash, which a recorded request holds in its place
--   data: its bytes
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

-- A row per HTTP attempt, failed or reused ones too. A judge's have its name as `model`, and `repeat` 0.
--   turn, attempt: both from 1
--   try_id: shared by the calls of one try at a trial
--   sent_at, latency_ms: when it was sent, in UTC, and how long it took
--   http_status, fault, message: the status and, for a failed call, its class and cause
--   finish_reason, served_model: how the reply ended, and the model that the server named
--   request, response: the bodies as text. `with_images(request)` puts the images back
--   request_json, response_json: JSON: the bodies, with a stream assembled. Null if not JSON or broken
--   request_bytes, response_bytes: the bodies, byte for byte but for images
--   input_tokens, output_tokens, cached_tokens, reasoning_tokens: usage, as reported
--   cost_usd: the cost
--   charged_usd: what counts against the allowance: the cost or, if unknown, the reservation
--   requested: JSON: the settings that the plan asked for. One that is null was left out
--   sent: JSON: the request without its messages and tools, in the provider's spelling
--   reported: JSON: the settings that the reply reported
--   reused_from: JSON: a reused answer's source, and the `cost_nanos` that it spared. Its cost is 0
--   bought_at: when a reused answer's source was sent, and otherwise `sent_at`
--   used_model: null for the model under test, or else the one that a solver or an application uses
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

-- A row per trial, whether or not it has an answer.
--   status: `answered`, `lost` or `pending`. An answer that lacks a finding is lost or pending too
--   text: the reply, or an agent's closing message
--   reasoning: what the model thought, in all its turns. Null where the server shows none
--   finish_reason: how the reply ended, such as `stop` or `length`, or an agent's `out_of_turns`
--   passed, cause: the verdict, and why it failed. Null with no answer, or if the scorer raised
--   value: what it adds to the score, from 0 to 1
--   answer: JSON: what the parser made of the text
--   format_error: why the parser refused the text
--   loss: why it is lost or pending
--   scorer_fault: what the suite's parser or scorer raised
--   try_id: the try that stands. It joins to `calls`
--   trace: JSON: the turns of an agent or of a conversation
--   tool_calls: JSON: those of the last reply, each with its `name` and its `arguments` as text
--   reused_from: JSON: the source of its first reused answer, as in `calls`
--   suite: a battery's suite, or null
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

-- A row per finding of a judge or a program, those for earlier versions of the scoring included.
--   observer: `judge` or `run_python`
--   key: a hash of all that decides the finding
--   finding: JSON: a judge's `reason` and `pass`, or a program's `ending`, `output` and `python`
--   loss: why the last try gave none
--   try_id: it joins to the judge's `calls`
CREATE TEMP VIEW observations AS
SELECT _keys.*, scenario_id, repeat, entry.value ->> 'observer' AS observer, entry.key,
       entry.value -> 'finding' AS finding, entry.value ->> 'loss' AS loss,
       entry.value ->> 'try_id' AS try_id
FROM _answers JOIN _keys USING (experiment, run_id), json_each(observed) AS entry;

-- A row per answer and person who labelled it, under the trial that it was dealt for.
-- In a fork, an inherited label is under a trial with the same item or, with none, has no `model`.
--   item: a hash of the question, the rubric and the answer
--   passed, value: the person's verdict. On a scale, `value` runs from 0 to 1
--   judge_value: the judge's, in the same way. Null if the label has lapsed
--   labelled_by, labelled_at: who gave it, and when, in UTC
CREATE TEMP VIEW labels AS
SELECT experiment, run_id, model, condition, kind, scenario_id, repeat, item, value = 1 AS passed,
       value, judge_value, _labels.by AS labelled_by, _labels.at::TIMESTAMP AS labelled_at
FROM _labels LEFT JOIN _keys USING (experiment, run_id);

-- A row per check of a trial.
--   name, passed: the check and its result
--   expected, actual: both as text
CREATE TEMP VIEW checks AS
SELECT _keys.*, scenario_id, repeat, name, passed, expected, actual
FROM _checks JOIN _keys USING (experiment, run_id);

-- A row per number that stands beside a trial's verdict.
--   reading: `measure`, `diagnostic`, or `earlier` for the verdict before an amendment
--   name: its name, such as `false_success`, or for `earlier` the plan's version from 0
--   value: the number, or null for an unclear claim. A verdict is its value
CREATE TEMP VIEW measures AS
SELECT _keys.*, scenario_id, repeat, _measures.kind AS reading, name, value
FROM _measures JOIN _keys USING (experiment, run_id)
-- Earlier verdicts are those of recorded runs, and not of baselines that are code.
WHERE NOT (_measures.kind = 'earlier' AND run_id = model || '-baseline');
