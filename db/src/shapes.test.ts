import { expect, test } from 'vitest';
import { NewerShapeError, storedShape } from './shapes';

const rename = ({ size, ...rest }) => ({ ...rest, bytes: size });
const nest = ({ bytes, ...rest }) => ({ ...rest, limit: { bytes } });
const [first, second, third] = [[], [rename], [rename, nest]].map((upgrades) => storedShape('quota', ...upgrades));
const stored = (shape, value) => JSON.parse(JSON.stringify(shape.encode(value)));

test('version 1 is stored without a number, and is not copied', () => {
  const value = { size: 1 };
  expect(first.encode(value)).toBe(value);
  expect(first.decode(value)).toBe(value);
});

test('each version takes the upgrades that it lacks, in order', () => {
  const current = { name: 'a', limit: { bytes: 1 } };
  expect(third.decode(stored(first, { name: 'a', size: 1 }))).toStrictEqual(current);
  expect(third.decode(stored(second, { name: 'a', bytes: 1 }))).toStrictEqual(current);
  expect(third.decode(stored(third, current))).toStrictEqual(current);
});

test('a list has versions too', () => {
  const list = storedShape('quotas', (old) => old.map(rename));
  expect(list.decode([{ size: 1 }])).toEqual([{ bytes: 1 }]);
  expect(list.decode(stored(list, [{ bytes: 2 }]))).toEqual([{ bytes: 2 }]);
  expect(list.decode(stored(list, []))).toEqual([]);
});

test('a newer version is refused', () => {
  const read = () => second.decode(stored(third, { limit: { bytes: 1 } }));
  expect(read).toThrow(NewerShapeError);
  expect(read).toThrow('The stored quota has version 3, and this server reads up to version 2.');
});
