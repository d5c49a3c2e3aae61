import { useState } from 'react';
import { conflictingVersionOf, FieldError } from '@/client/errors';

/**
 * Keeps a form from erasing what someone else has saved since it was opened. The first such save is refused with a
 * warning, and the next replaces their changes.
 *
 * `version` is the stored one, or undefined for something new. Pass `follows` while the form shows the stored values.
 */
export function useVersionedSave(kind: string, version: number | undefined, follows = false) {
  const [expected, setExpected] = useState(version ?? 0);
  const [seen, setSeen] = useState(version);
  if (seen !== version) {
    setSeen(version);
    if (follows) setExpected(version ?? 0);
  }

  return async <Saved extends { version: number }>(save: (expectedVersion: number) => Promise<Saved>) => {
    try {
      const saved = await save(expected);
      setExpected(saved.version);
      return saved;
    } catch (error) {
      const stored = conflictingVersionOf(error);
      if (stored === undefined) throw error;
      if (version === undefined) throw new FieldError('name', `Another ${kind} has this name.`);
      setExpected(stored);
      throw new Error(
        stored === 0
          ? `Someone has deleted this ${kind}. Save again to create it anew.`
          : `Someone else has changed this ${kind} since you opened it. Reload to see their changes, or save again to replace them.`,
      );
    }
  };
}
