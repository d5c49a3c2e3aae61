/**
 * What a resolver of a list may return. An array is one. For a list that can be very long, give only its length and a way
 * to read part of it: a query that is too costly is then refused before anything is read, and one part is in memory at a time.
 */
export interface LazyList<T> {
  length: number;
  slice(from: number, to: number): readonly T[] | Promise<readonly T[]>;
}
