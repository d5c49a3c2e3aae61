import { readFileSync, statSync } from 'node:fs';
import type { Server, Target } from './target';

const FIELD = /((?:\\.|[^:\\\r])*):?/g;
const unescaped = (field: string) => field.replace(/\\(.)/g, '$1');

/** The URL's password, or else the first match in the password file, which is read for each connection. */
export function passwordFor({ parameters: { password, passfile }, database, user }: Target, server: Server): string {
  if (password) return password;
  if (!passfile) throw new Error('the server asks for a password, and none is given');
  if (statSync(passfile).mode & 0o077) throw new Error(`others can read ${passfile}. Run: chmod 600 ${passfile}`);
  const hosts = server.host.startsWith('/') ? [server.host, 'localhost'] : [server.host];
  const wanted = [hosts, [String(server.port)], [database], [user]];
  const found = readFileSync(passfile, 'utf8')
    .split('\n')
    .map((line) => [...line.matchAll(FIELD)].map(([, field = '']) => field))
    .find((fields) => wanted.every((values, at) => fields[at] === '*' || values.includes(unescaped(fields[at] ?? ''))));
  if (!found?.[4]) throw new Error(`the server asks for a password, and ${passfile} has none for it`);
  return unescaped(found[4]);
}
