import { execFileSync } from 'node:child_process';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { createMask } from './masking';

const PASSWORD = 'a-long-password';

test.each([
  ['a JSON object', JSON.stringify({ user: 'app', password: PASSWORD })],
  [
    'JSON on several lines, under any name',
    JSON.stringify({ db: [{ x: PASSWORD }] }, null, 2).replaceAll('\n', '\r\n'),
  ],
  ['JSON after a byte order mark', `\uFEFF{"password":"${PASSWORD}"}`],
  ['a URL within JSON', JSON.stringify({ url: `postgres://app:${PASSWORD}@db/shop` })],
  ['JSON within JSON', JSON.stringify({ SecretString: JSON.stringify({ password: PASSWORD }) })],
  ['a URL without a user', `redis://:${PASSWORD}@cache:6379`],
  ['a URL with a token as its user', `https://${PASSWORD}@git.example.com/a.git`],
  ["a URL's query", `https://api.example.com/?user=app&access_token=${PASSWORD}&v=2`],
  ['a JDBC URL', `jdbc:sqlserver://db;user=app;password=${PASSWORD};encrypt=true`],
  ["libpq's settings", `host=db user=app password='${PASSWORD}'`],
  ["ODBC's settings", `Server=db;Uid=app;Pwd={${PASSWORD}};`],
  ['an env file', `USER=app\r\nexport DB_PASSWORD="${PASSWORD}"\r\n`],
  ['a URL in an env file', `USER=app\nDATABASE_URL="postgres://app:${PASSWORD}@db/shop"\n`],
  ['an INI file', `[default]\naws_secret_access_key = ${PASSWORD}\n`],
  ['YAML', `user: app\npassword: ${PASSWORD}\n`],
  ['a header', `Bearer ${PASSWORD}`],
  ['a login', `app:${PASSWORD}`],
])('the password in %s is hidden by itself, and the user is not', async (_form, secret) => {
  expect((await createMask([secret])).mask(`app ${PASSWORD} db`)).toBe('app *** db');
});

test.each([
  ['{"pin": 4711, "port": 5432, "host": "localhost"}', '4711 5432 localhost', '*** 5432 localhost'],
  ['postgres://app:un/escaped@db/shop', 'un/escaped', '***'],
  ['https://example.com:8443/@me', '8443/', '8443/'],
  ['https://app:pw@example.com', `Basic ${btoa('app:pw')}`, 'Basic ***'],
])('with the secret %s, %s is shown as %s', async (secret, printed, shown) => {
  expect((await createMask([secret])).mask(printed)).toBe(shown);
});

/** Its words show whether any part of it is left. */
const AWKWARD = `Alpha'Bravo"Charlie\\Delta $Echo&<Foxtrot>ü,Golf`;
const WORDS = /Alpha|Bravo|Charlie|Delta|Echo|Foxtrot|Golf/;
const { mask } = await createMask([JSON.stringify({ password: AWKWARD })]);

const printedBy = (shell: string, script: string, locale = 'C.UTF-8', secret = AWKWARD) =>
  execFileSync(shell, ['-c', `exec 2>&1; ${script}`], {
    env: { PATH: process.env.PATH, LC_ALL: locale, S: secret },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });

test.each(['set -x; : "$S"', 'export -p', 'set', 'echo $S', 'printf %q "$S"'])(
  'what bash prints for %s is hidden',
  (script) => {
    for (const printed of [printedBy('bash', script), printedBy('bash', script, 'C')]) {
      expect(printed).toMatch(WORDS);
      expect(mask(printed)).not.toMatch(WORDS);
    }
  },
);

test.each([
  ['sh', printedBy('sh', 'export -p')],
  ['Node', inspect({ password: AWKWARD })],
  ['Python, as text', `{'password': 'Alpha\\'Bravo"Charlie\\\\Delta $Echo&<Foxtrot>ü,Golf'}`],
  ['Python, as bytes', `b'Alpha\\'Bravo"Charlie\\\\Delta $Echo&<Foxtrot>\\xc3\\xbc,Golf'`],
  ['Python, within JSON', String.raw`'"Alpha\'Bravo\\"Charlie\\\\Delta $Echo&<Foxtrot>\\u00fc,Golf"'`],
  ['SQL', `'Alpha''Bravo"Charlie\\Delta $Echo&<Foxtrot>ü,Golf'`],
  ['CSV', `"Alpha'Bravo""Charlie\\Delta $Echo&<Foxtrot>ü,Golf"`],
  ['HTML', 'Alpha&#x27;Bravo&quot;Charlie\\Delta $Echo&amp;&lt;Foxtrot&gt;ü,Golf'],
])('a secret is hidden as %s quotes it', (_tool, printed) => {
  expect(printed).toMatch(WORDS);
  expect(mask(printed)).not.toMatch(WORDS);
});

test('Base64 and hex of a secret are hidden, wherever it starts in what was encoded', async () => {
  for (const user of ['a', 'ab', 'abc']) {
    for (const encoding of ['base64', 'base64url', 'hex'] as const) {
      expect(mask(Buffer.from(`${user}:${AWKWARD}\n`).toString(encoding))).toMatch(/^.{2,8}\*{3}.{0,6}$/);
    }
  }
  const key = AWKWARD.repeat(4);
  const wrapped = printedBy('sh', 'printf "%s\\n" "$S" | base64', 'C', key);
  expect((await createMask([key])).mask(wrapped)).toMatch(/^(\*{3}\n)*\*{3}.{0,6}\n$/);
});

test.each([
  ['settings', 'key='.repeat(16_000)],
  ['a URL', `https://${'a:'.repeat(32_000)}`],
  ['nested lists', '['.repeat(32_000) + ']'.repeat(32_000)],
  ['fields', JSON.stringify(Array.from({ length: 3000 }, (_, index) => `é'"<${index}>&/ é'"`))],
])('the largest secret made of %s is masked in good time', async (_kind, secret) => {
  const before = process.cpuUsage();
  expect((await createMask([secret])).mask(secret)).toBe('***');
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(3000);
});
