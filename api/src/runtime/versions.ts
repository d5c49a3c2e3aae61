import { Refusal } from './errors';

/**
 * Refuses a save that was based on another version than the stored one, and so would erase someone's changes. Version 0
 * means that nothing is stored. A caller that expects no particular version always passes.
 */
export function checkVersion(
  what: string,
  stored: { version: number; updatedBy?: { name: string } } | undefined,
  expected: number | null | undefined,
) {
  const version = stored?.version ?? 0;
  if (expected == null || expected === version) return;
  const by = stored?.updatedBy ? `, saved by ${stored.updatedBy.name}` : '';
  const state = version === 0 ? 'does not exist' : `is at version ${version}${by}`;
  throw new Refusal('CONFLICT', `${what} ${state}, but version ${expected} was expected.`, { version });
}

/** The same check for a row that an upsert has just returned, having raised its version. Throwing rolls that back. */
export const checkReplacedVersion = (
  what: string,
  saved: { version: number } | undefined,
  expected: number | null | undefined,
) => checkVersion(what, saved && { version: saved.version - 1 }, expected);
