const nowMs = () => process.hrtime.bigint() / 1_000_000n;

/** When something last happened. Threads that are given the same `memory` share it, and need no event loop to read it. */
export function pulse(memory = new SharedArrayBuffer(8)) {
  const at = new BigInt64Array(memory);
  return {
    memory,
    beat: () => void Atomics.store(at, 0, nowMs()),
    sinceMs: () => Number(nowMs() - Atomics.load(at, 0)),
  };
}
