// Usage: node perfetto.js READERS. Runs Perfetto's trace processor without its user interface.
// Each line of input is {"path": TRACE, "sql": QUERY}, where the query selects one text. That text
// is the line of output.
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const vm = require("vm");
const protobuf = require("protobufjs");

// The fields of Perfetto's trace_processor.proto that are used here.
const Stream = protobuf.parse(`
  syntax = "proto2";
  message Stream { repeated Rpc messages = 1; }
  message Rpc {
    enum Method { APPEND = 1; FINALIZE = 2; QUERY = 3; RESET = 11; }
    optional Method request = 2;
    optional string fatalError = 5;
    optional bytes trace = 101;
    optional Query query = 103;
    optional AppendResult appended = 201;
    optional QueryResult result = 203;
  }
  message Query { optional string sql = 1; }
  message AppendResult { optional string error = 2; }
  message QueryResult { optional string error = 2; repeated Batch batches = 3; }
  message Batch { optional string strings = 5; }
`).root.lookupType("Stream");

// The engine expects to be a web worker. Returns a function from a request to its replies.
async function startEngine(directory) {
  const read = (name) => fs.readFileSync(path.resolve(directory, name));
  Object.assign(globalThis, {
    self: globalThis,
    location: { href: "" },
    importScripts() {},
    fetch: async (name) =>
      new Response(read(name), { headers: { "Content-Type": "application/wasm" } }),
    XMLHttpRequest: class {
      open(method, name) { this.response = read(name); }
      send() {}
    },
  });
  console.warn = () => {}; // its progress messages
  vm.runInThisContext(read("engine_bundle.js").toString());
  let chunks;
  const port = { postMessage: (chunk) => chunks.push(chunk) };
  globalThis.onmessage({ data: port });
  await new Promise(setImmediate);

  return (request) => {
    chunks = [];
    port.onmessage({ data: Stream.encode(Stream.fromObject({ messages: [request] })).finish() });
    const { messages } = Stream.decode(Buffer.concat(chunks));
    for (const reply of messages) {
      const error = reply.fatalError || reply.appended?.error || reply.result?.error;
      if (error) throw new Error(error);
    }
    return messages;
  };
}

async function main() {
  const call = await startEngine(path.join(process.argv[2], "perfetto"));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { path: trace, sql } = JSON.parse(line);
    try {
      call({ request: "RESET" });
      call({ request: "APPEND", trace: fs.readFileSync(trace) });
      call({ request: "FINALIZE" });
      const batches = call({ request: "QUERY", query: { sql } }).flatMap((r) => r.result.batches);
      console.log(batches.map((batch) => batch.strings).join("").replace(/\0$/, ""));
    } catch (error) {
      console.log(JSON.stringify({ error: error.message }));
    }
  }
}

main();
