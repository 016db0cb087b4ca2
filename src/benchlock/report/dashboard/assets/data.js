// Loading the files under data/, each of which calls `receive`.
"use strict";

const DATA_FORMAT = 2;
const FILES_KEPT = 64;

const requests = new Map();
const arrived = new Map();
// The query keeps the browser from answering with a file that has since been rewritten.
const dataFiles = {
  createScriptURL: (name) => `data/${encodeURIComponent(name)}.js?${Date.now()}`,
};
const dataPolicy = window.trustedTypes?.createPolicy("data-files", dataFiles) ?? dataFiles;

/** That of the first file. One with another stamp numbers its trials otherwise. */
let stampOnShow;

class ChangedError extends Error {
  message = "These results have changed since this page was opened.";
}

function receive(name, content) {
  arrived.set(name, content);
}

function load(name) {
  if (!requests.has(name)) {
    requests.set(name, read(name));
    requests.get(name).catch(() => requests.delete(name));
    // A search reads every shard, and they would not all fit in memory.
    if (requests.size > FILES_KEPT) requests.delete(requests.keys().next().value);
  }
  return requests.get(name);
}

async function read(name) {
  const content = await runScript(name);
  stampOnShow ??= content?.stamp;
  if (content && stampOnShow !== content.stamp) throw new ChangedError();
  if (content?.format === DATA_FORMAT) return content;
  throw new Error(
    `data/${name}.js is missing or damaged. Reload, or rewrite it with: benchlock view`,
  );
}

function runScript(name) {
  return new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = dataPolicy.createScriptURL(name);
    script.onload = script.onerror = () => {
      resolve(arrived.get(name));
      arrived.delete(name);
      script.remove();
    };
    document.head.append(script);
  });
}

/** Whenever the reader comes back to the tab. A file that is missing is being rewritten. */
function watchForChanges(name) {
  addEventListener("focus", () =>
    read(name).catch((error) => error instanceof ChangedError && showFailure(error)),
  );
}

/** One row of a column, as `packed` in scripts.py wrote it. */
function valueAt({ values, codes }, row) {
  return values[codes ? codes[row] : values.length === 1 ? 0 : row];
}

function rowAt(columns, row) {
  return Object.fromEntries(
    Object.entries(columns).map(([name, each]) => [name, valueAt(each, row)]),
  );
}

/** A trial's rows of a table that has any number for each, as `_between` in trials.py wrote it. */
function detailsAt({ rows, offsets }, row) {
  const [start = 0, stop = 0] = offsets.slice(row, row + 2);
  return Array.from({ length: stop - start }, (_, index) => rowAt(rows, start + index));
}

/** The shard that holds a row, and the row's place in it. */
async function shardOf(prefix, starts, row) {
  const shard = starts.findLastIndex((start) => start <= row);
  return [await load(`${prefix}-${shard}`), row - starts[shard]];
}

/** For showing. Numbers keep their digits, where the browser can, even past a double's. */
function parseExactly(json) {
  return JSON.parse(json, (_, value, context) =>
    typeof value === "number" && context ? JSON.rawJSON(context.source) : value,
  );
}
