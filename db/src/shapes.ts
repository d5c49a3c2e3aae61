/**
 * How one kind of value is stored as JSON. Every write goes through `encode` and every read through `decode`.
 * Version 1 is stored as it is, and later versions carry their number in `$v`.
 */
export interface Shape<T> {
  encode(value: T): unknown;
  /** Upgrades an older version, and throws `NewerShapeError` for a newer one. It does not check the fields. */
  decode(stored: unknown): T;
}

export class NewerShapeError extends Error {
  constructor(name: string, found: number, known: number) {
    super(
      `The stored ${name} has version ${found}, and this server reads up to version ${known}. ` +
        'A newer Belfry wrote it: upgrade this server.',
    );
  }
}

/** Takes one version to the next. Give its parameter the type of the fields that it reads from the old version. */
type Upgrade<Next = unknown> = (old: never) => Next;

/** A list cannot carry `$v` itself, so it is put under `$list`. */
type Versioned = { $v?: number; $list?: unknown[] };

/** The current version is 1 plus the number of upgrades, which are listed oldest first. */
export function storedShape<T extends object>(name: string, ...upgrades: [] | [...Upgrade[], Upgrade<T>]): Shape<T> {
  const version = upgrades.length + 1;
  return {
    encode(value) {
      if (version === 1) return value;
      return Array.isArray(value) ? { $v: version, $list: value } : { $v: version, ...value };
    },
    decode(stored) {
      const found = (stored as Versioned).$v ?? 1;
      if (found > version) throw new NewerShapeError(name, found, version);
      let value = stored;
      if (found > 1) {
        const { $v: _, $list, ...fields } = stored as Versioned;
        value = $list ?? fields;
      }
      for (let from = found; from < version; from++) value = upgrades[from - 1]?.(value as never);
      return value as T;
    },
  };
}
