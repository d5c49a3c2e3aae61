import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { printResult, printStatus } from '../output';
import { type ClientFlags, connect, originOf } from './api';
import { LOGINS_FILE, saveLogin } from './logins';

async function askForToken(url: string): Promise<string> {
  if (!process.stdin.isTTY) return text(process.stdin);
  process.stderr.write(`Create a token under Settings at ${url}, and paste it here: `);
  const unseen = new Writable({ write: (_chunk, _encoding, written) => written() });
  const prompt = createInterface({ input: process.stdin, output: unseen, terminal: true });
  return prompt.question('').finally(() => {
    prompt.close();
    printStatus('');
  });
}

export async function login(given: string | undefined, flags: ClientFlags) {
  const url = originOf(given ?? flags.url ?? 'http://127.0.0.1:4000');
  const entered = (flags.token ?? (await askForToken(url))).trim();
  if (!entered) throw new Error('No token was given.');
  const { token, workspace, read } = await connect({ ...flags, url, token: entered });
  const { role } = await read<{ role: string }>('', 'role');
  saveLogin({ url, token, workspace });
  printResult(
    flags,
    { url, workspace, role },
    `Logged in to "${workspace}" at ${url} as ${role}. The token is in ${LOGINS_FILE}.`,
  );
}
