import pg from 'pg';
import { numberIfExact, parseExactly } from '../../../definition/numbers';
import type { Json } from '../../../definition/types';

type ValueReader = (text: string) => Json;

const { builtins } = pg.types;
const driverReader = (type: number): ValueReader => pg.types.getTypeParser(type);
const readTextArray = driverReader(1009);
const readDate: (text: string) => unknown = pg.types.getTypeParser(builtins.TIMESTAMPTZ);
const readBytes: (text: string) => Buffer = pg.types.getTypeParser(builtins.BYTEA);
const JSON_ARRAYS = [199, 3807];

const asText: ValueReader = (text) => text;
/** JSON has no NaN or Infinity. */
const ifFinite =
  (read: ValueReader): ValueReader =>
  (text) =>
    /NaN|Infinity/.test(text) ? text : read(text);

/** ISO 8601 in UTC, with the microseconds if there are any. Text such as `infinity` stays as it is. */
function readInstant(text: string): string {
  const [withPoint = '', fraction = ''] = /\.(\d+)/.exec(text) ?? [];
  const instant = readDate(text.replace(withPoint, ''));
  if (!(instant instanceof Date && instant.getUTCFullYear() >= 1 && instant.getUTCFullYear() <= 9999)) return text;
  return instant.toISOString().replace('000Z', `${fraction.padEnd(3, '0')}Z`);
}

/** A database with `bytea_output = escape` does not write hex. */
const readBinary: ValueReader = (text) => (text.startsWith('\\x') ? text : `\\x${readBytes(text).toString('hex')}`);

/** Each type, the type of its arrays, and how to read it. Any other type is given as PostgreSQL writes it. */
const TYPES: [number, number, ValueReader][] = [
  [builtins.BOOL, 1000, (text) => text === 't'],
  [builtins.INT2, 1005, Number],
  [builtins.INT4, 1007, Number],
  [builtins.OID, 1028, Number],
  [builtins.INT8, 1016, numberIfExact],
  [builtins.NUMERIC, 1231, numberIfExact],
  [builtins.FLOAT4, 1021, ifFinite(Number)],
  [builtins.FLOAT8, 1022, ifFinite(Number)],
  [builtins.JSON, 199, parseExactly],
  [builtins.JSONB, 3807, parseExactly],
  [builtins.TIMESTAMPTZ, 1185, readInstant],
  [builtins.TIMESTAMP, 1115, asText],
  [builtins.DATE, 1182, asText],
  [builtins.TIME, 1183, asText],
  [builtins.TIMETZ, 1270, asText],
  [builtins.INTERVAL, 1187, asText],
  [builtins.TEXT, 1009, asText],
  [builtins.VARCHAR, 1015, asText],
  [builtins.BPCHAR, 1014, asText],
  [/* name */ 19, 1003, asText],
  [builtins.BYTEA, 1001, readBinary],
  [builtins.UUID, 2951, asText],
  [builtins.MONEY, 791, asText],
  [builtins.INET, 1041, asText],
  [builtins.CIDR, 651, asText],
  [builtins.MACADDR, 1040, asText],
  [builtins.REGPROC, 1008, asText],
  [/* numrange */ 3906, 3907, asText],
  [/* point */ 600, 1017, ifFinite(driverReader(600))],
  [builtins.CIRCLE, 719, ifFinite(driverReader(builtins.CIRCLE))],
];

function arrayOf(read: ValueReader): ValueReader {
  const readItem = (item: Json): Json =>
    Array.isArray(item) ? item.map(readItem) : item === null ? null : read(`${item}`);
  // A list cannot say that its indexes start elsewhere than at 1, as `[0:1]={a,b}` does.
  return (text) => (text.startsWith('[') ? text : readItem(readTextArray(text)));
}

const READERS = new Map(
  TYPES.flatMap(([type, arrayType, read]): [number, ValueReader][] => [
    [type, read],
    [arrayType, arrayOf(read)],
  ]),
);

export const readerOf = (type: number): ValueReader => READERS.get(type) ?? asText;

/** The driver writes every list as an array, which is right only for a parameter that is one. */
export function listParam(list: Json[], type: { oid: number; isArray: boolean }): Json {
  if (!type.isArray) return JSON.stringify(list);
  if (!JSON_ARRAYS.includes(type.oid)) return list;
  return list.map((item) => (Array.isArray(item) ? JSON.stringify(item) : item));
}
