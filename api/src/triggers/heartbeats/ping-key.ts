import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { Vault } from '../../workspaces/feature';

// A ping URL has to hold a UUID and nothing more, and be shown again. So its key is the stored one, enciphered as a single
// block: a copy of the database is not enough to ping, and a ping still finds its job by an index.

const through = (create: typeof createCipheriv | typeof createDecipheriv) => (vault: Vault, uuid: string) =>
  create('aes-256-ecb', Buffer.from(vault.sign('ping URL', ''), 'base64url'), null)
    .setAutoPadding(false)
    .update(uuid.replaceAll('-', ''), 'hex', 'hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

export const keyInUrl = through(createCipheriv);
export const storedKey = through(createDecipheriv);
