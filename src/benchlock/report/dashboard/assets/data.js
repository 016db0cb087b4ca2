// Loading the files under data/, each of which calls `receive`.
"use strict";

const DATA_FORMAT = 1;
const FILES_KEPT = 64;

const requests = new Map();
const arrived = new Map();
const dataFiles = { createScriptURL: (name) => `data/${encodeURIComponent(name)}.js` };
const dataPolicy = window.trustedTypes?.createPolicy("data-files", dataFiles) ?? dataFiles;

function receive(name, content) {
  arrived.set(name, content);
}

function load(name) {
  if (!requests.has(name)) {
    requests.set(name, runScript(name));
    // A search reads every shard, and they would not all fit in memory.
    if (requests.size > FILES_KEPT) requests.delete(requests.keys().next().value);
  }
  return requests.get(name);
}

function runScript(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = dataPolicy.createScriptURL(name);
    script.onload = script.onerror = () => {
      const content = arrived.get(name);
      arrived.delete(name);
      script.remove();
      if (content?.format === DATA_FORMAT) resolve(content);
      else
        reject(
          new Error(`data/${name}.js is missing or damaged. To rewrite it, run: benchlock view`),
        );
    };
    document.head.append(script);
  });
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
