import { decodeText } from '../definition/charsets';
import { badInput } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';
import type { Caller } from '../workspaces/access/callers';
import { parseInPieces } from './long-json';

/** A request of no more bytes is handled at once, and holds none of the meter's memory. */
export const SHORT_REQUEST = 32 * 1024;
/** A request is in memory as bytes, as text and as values, and so is what a resolver makes of it. */
const BYTES_HELD_PER_BYTE = 6;
/** Its operation may need more memory, so if this were held for ever, all holders could come to wait for each other. */
const LONGEST_HOLD_MS = 30_000;

export function requestText(bytes: Buffer): string {
  const { text, problem } = decodeText(bytes);
  if (problem) throw badInput({ path: '', message: `The request cannot be read. ${problem}` });
  return text;
}

/** Waits until a long request may be in memory. Call `release` when it has been answered. */
export async function admitLong(meter: Meter, caller: Caller | undefined, mostBytes: number) {
  // Addresses are too easy to come by for each to have a share.
  const account = caller?.actor ? caller.context().account() : 'anonymous';
  const holding = meter.memory.open(account, 'requests');
  await holding.waitFor(mostBytes * BYTES_HELD_PER_BYTE);
  const slice = () => meter.slice(account);
  let timer: NodeJS.Timeout | undefined;
  return {
    async parse(bytes: Buffer) {
      holding.resize(bytes.length * BYTES_HELD_PER_BYTE);
      timer = setTimeout(holding.release, LONGEST_HOLD_MS).unref();
      await slice();
      const value = await parseInPieces(requestText(bytes), slice);
      await slice();
      return value;
    },
    release() {
      clearTimeout(timer);
      holding.release();
    },
  };
}

export type Admitted = Awaited<ReturnType<typeof admitLong>>;
