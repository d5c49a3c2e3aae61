import { createCipheriv, createDecipheriv, createHmac, hash, hkdfSync, randomBytes } from 'node:crypto';
import { instance, type Queryable } from '@belfry/db';

const IV_BYTES = 12;
const TAG_BYTES = 16;

export interface Cipher {
  /** Store the result as it is, in a text column whose name starts with `sealed`: that is how a change of key finds it. */
  seal(text: string): string;
  open(sealed: string): string;
}

/** Encrypts and signs with the instance's keys. */
export interface Vault extends Cipher {
  /** An HMAC that is safe in a URL. Its key is kept in the database, so it stays the same when the secret key changes. */
  sign(purpose: string, text: string): string;
}

export function cipherFor(secretKey: string): Cipher {
  const key = Buffer.from(hkdfSync('sha256', secretKey, 'belfry', 'seal', 32));
  return {
    seal(text) {
      const iv = randomBytes(IV_BYTES);
      const cipher = createCipheriv('aes-256-gcm', key, iv);
      return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
    },
    open(sealed) {
      const bytes = Buffer.from(sealed, 'base64');
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    },
  };
}

export const randomSecret = () => randomBytes(32).toString('base64url');

/** What is stored in place of a random secret, such as a token. */
export const hashOf = (secret: string) => hash('sha256', secret, 'base64url');

/** Makes the signing key if the database has none yet. Throws if `cipher` has another key than the database. */
export async function signingKeyOf(db: Queryable, cipher: Cipher): Promise<string> {
  await db
    .insert(instance)
    .values({ sealedSigningKey: cipher.seal(randomSecret()) })
    .onConflictDoNothing();
  const [row] = await db.select().from(instance);
  try {
    return cipher.open(row?.sealedSigningKey ?? '');
  } catch {
    throw new Error(
      'BELFRY_SECRET_KEY is not the key that this database was encrypted with. Give Belfry that key; ' +
        '`belfry change-key` can then replace it.',
    );
  }
}

export function createVault(secretKey: string): Vault & { unlock(db: Queryable): Promise<void> } {
  const cipher = cipherFor(secretKey);
  let signingKey: string | undefined;
  return {
    ...cipher,
    async unlock(db) {
      signingKey = await signingKeyOf(db, cipher);
    },
    sign(purpose, text) {
      if (!signingKey) throw new Error('Nothing can be signed before Belfry has started.');
      return createHmac('sha256', signingKey).update(`${purpose}\n${text}`).digest('base64url');
    },
  };
}
