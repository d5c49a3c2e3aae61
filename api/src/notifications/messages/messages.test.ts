import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { digest } from './digest';
import { escapeSlack } from './escape';
import type { Facts } from './facts';
import { clip, jsonBytes, utf8Bytes } from './fit';
import { cleanFacts, compose, PLAIN } from './render';
import { chooseText, templateProblems } from './template';

const facts: Facts = {
  workspace: 'main',
  job: 'nightly-load',
  type: 'ABNORMAL',
  happened: 'failed',
  state: 'FAILED',
  url: 'https://belfry.example/run?w=main&id=1',
  alarmTime: Date.parse('2027-03-01T02:00:00Z'),
};
const unmasked = (text: string) => text;
const SEED = { seed: 7, numRuns: 200 };

describe('a template', () => {
  test.each([
    ['TEXT', ' \r\n', 'empty'],
    ['TEXT', '${job}', 'no variable ${job}'],
    ['TEXT', '${constructor}', 'no variable'],
    ['TEXT', '字'.repeat(3500), '10 KB'],
    ['JSON', '{"default": ', 'not JSON'],
    ['JSON', '["default"]', '"default" key'],
    ['JSON', '{"sms": "x"}', '"default" key'],
    ['JSON', '{"default": "x", "fax": "y"}', 'no protocol "fax"'],
    ['JSON', '{"default": "x", "sms": 1}', '"sms" must be a string'],
    ['JSON', '{"default": "x", "sms": "${oops}"}', '"sms": There is no variable'],
  ] as const)('%s %#: is refused with its cause', (format, content, cause) => {
    expect(templateProblems({ format, content })).toEqual([expect.stringContaining(cause)]);
  });

  test('may have a byte order mark, CRLF and any letter case', () => {
    const template = {
      format: 'JSON',
      content: '\uFEFF{\r\n"Default": "a",\r\n"SMS": "b", "https": "c"}\r\n',
    } as const;
    expect(templateProblems(template)).toEqual([]);
    expect([
      chooseText(template, 'SLACK'),
      chooseText(template, 'SMS'),
      chooseText(template, 'WEBHOOK', 'https'),
    ]).toEqual(['a', 'b', 'c']);
  });

  test('of any text is either refused or rendered', () => {
    const piece = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('${', '}', '${error}', '{"default":"', '"}'));
    fc.assert(
      fc.property(fc.constantFrom('TEXT' as const, 'JSON' as const), fc.array(piece), (format, pieces) => {
        const template = { format, content: pieces.join('') };
        if (templateProblems(template).length === 0)
          expect(compose({ facts, text: chooseText(template) }).render(PLAIN)).not.toBe('');
      }),
      SEED,
    );
  });
});

describe('a message', () => {
  test('by default has the job, state, task, last log lines and links', () => {
    const log = Array.from({ length: 12 }, (_, n) => `\x1b[31mline ${n}\x1b[0m\r\n`).join('');
    const all = cleanFacts(
      { ...facts, failedTask: 'load', error: 'Exit code 1', log, acknowledgeUrl: 'https://a' },
      unmasked,
    );
    const lines = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11].map((n) => `line ${n}\n`).join('');
    expect(compose({ facts: all }).render(PLAIN)).toBe(
      `nightly-load failed (main)\nState: FAILED\nTask: load\nReason: Exit code 1\n\nLast log lines:\n${lines}\nOpen: ${facts.url}\nAcknowledge: https://a`,
    );
    expect(compose({ facts: all }).render(PLAIN, 'spoken')).toBe('nightly-load failed (main). Task: load');
  });

  test('inserts each value once', () => {
    const text = '${error} at ${ alarm_time }${job_owner}';
    expect(compose({ facts: { ...facts, error: '${job_name} $&' }, text }).render(PLAIN)).toBe(
      '${job_name} $& at 2027-03-01T02:00:00.000Z',
    );
  });

  test('always fits, in whole characters and escapes, and keeps its job, state and link', () => {
    const text = fc.oneof(
      fc.string({ unit: 'grapheme', maxLength: 900, size: 'max' }),
      fc.string({ maxLength: 900, size: 'max' }),
    );
    const size = fc.constantFrom(utf8Bytes, jsonBytes, (text: string) => text.length);
    const custom = fc.constantFrom(
      undefined,
      `${'wording '.repeat(300)}\${job_name} \${error} \${job_status} \${run_url}`,
    );
    fc.assert(
      fc.property(text, text, size, custom, fc.integer({ min: 160, max: 3000 }), (error, log, size, text, limit) => {
        const message = compose({ facts: cleanFacts({ ...facts, error, log }, unmasked), text }).render({
          limit,
          size,
          escape: escapeSlack,
        });
        expect(size(message)).toBeLessThanOrEqual(limit);
        expect(message.isWellFormed()).toBe(true);
        expect(message.replace(facts.url, '')).not.toMatch(/[<>]|&(?!amp;|lt;|gt;)/);
        for (const kept of [facts.job, 'FAILED', facts.url]) expect(message).toContain(kept);
      }),
      SEED,
    );
  });

  test('is never cut inside an emoji', () => {
    const childRunFacts = '👨‍👩‍👧';
    expect(clip(childRunFacts.repeat(3), 12)).toBe(`${childRunFacts}…`);
    expect(clip(childRunFacts.repeat(3), 12, 'end')).toBe(`…${childRunFacts}`);
  });
});

test('a digest names the failures first, and counts what it has no room for', () => {
  const entries = (['SUCCESS', 'ABNORMAL'] as const).flatMap((type) =>
    ['extract', 'transform', 'publish-to-the-warehouse', 'extract'].map((jobName) => ({
      jobName,
      type,
      kind: 'ALERT' as const,
    })),
  );
  expect(digest('main', 'https://b', entries).render({ limit: 122 })).toBe(
    '8 notifications came close together (main).\nFailed: extract, transform and 1 more.\nSucceeded: 3 jobs.\nOpen: https://b',
  );
});
