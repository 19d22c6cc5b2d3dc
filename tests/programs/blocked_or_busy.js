// Usage: node blocked_or_busy.js FUNCTION. readFifo takes a FIFO called "fifo".
const childProcess = require('child_process');
const fs = require('fs');

function crunch() {
  let sum = 0;
  for (let i = 0; ; i++) sum = (sum * 31 + (i & 0xffff)) % 1000003;
}

function matchForever() {
  const text = 'a'.repeat(60);
  for (let length = 1; ; length++) /^(a+)+private_word$/.test(text.slice(0, length));
}

function waitForever() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

// The child ends when this process does.
function runChild() {
  childProcess.execSync(`exec tail -s 0.2 --pid ${process.pid} -f /dev/null`);
}

function readFifo() {
  fs.readFileSync('fifo');
}

function handleRequest() {
  fs.writeSync(1, 'ready\n');
  ({crunch, matchForever, waitForever, runChild, readFifo})[process.argv[2]]();
}

setImmediate(handleRequest);
