import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { Vault } from '../../workspaces/feature';

// The key in a ping URL must be a plain UUID, and editors must be able to see it again, so a hash of it will not do.
// It is the job's stored key, encrypted as one AES block. A copy of the database is therefore not enough to send pings,
// and decrypting a ping's key gives a value that an index can find.

const applyCipher = (create: typeof createCipheriv | typeof createDecipheriv) => (vault: Vault, uuid: string) =>
  create('aes-256-ecb', Buffer.from(vault.sign('ping URL', ''), 'base64url'), null)
    .setAutoPadding(false)
    .update(uuid.replaceAll('-', ''), 'hex', 'hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

export const keyInUrl = applyCipher(createCipheriv);
export const storedKey = applyCipher(createDecipheriv);
