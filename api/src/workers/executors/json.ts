import { quoteLongNumbers } from '../../definition/numbers';
import type { Json } from '../../definition/types';
import type { Slice } from './executor';

/** Some thousands of values of well-formed JSON. A piece never ends inside a string or a number. */
const PIECE = /(?:"[^"\\]*(?:\\.[^"\\]*)*"|[^",]+|,){1,4000}/gs;

/** As `parseExactly`, in slices: to check a megabyte of numbers takes many times as long as to parse it. */
export async function parseInSlices(json: string, slice: Slice): Promise<Json> {
  const value = JSON.parse(json);
  let quoted = '';
  for (const [piece] of json.matchAll(PIECE)) {
    await slice();
    quoted += quoteLongNumbers(piece);
  }
  if (quoted.length === json.length) return value;
  await slice();
  return JSON.parse(quoted);
}
