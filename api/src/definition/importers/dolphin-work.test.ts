import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { holds } from '../expressions/evaluate';
import { renderJson, renderUrl } from '../expressions/templates';
import { imported, own, SITE, workflow } from './dolphin.fixture';

describe('an HTTP task', () => {
  function request(params) {
    const { tasks, scope } = imported(workflow([['HTTP', { url: SITE, ...params }]]));
    const passes = (body) => holds(tasks[0].expect, { ...scope, output: { body } });
    return { ...tasks[0], url: renderUrl(tasks[0].url, scope), passes };
  }

  test('keeps the path and the query that its variables hold', () => {
    const localParams = own({ path: 'v1/${n}/load?full=1' });
    expect(request({ url: `${SITE}/\${path}`, localParams, httpParams: own({ a: 'b' }) }).url).toBe(
      `${SITE}/v1/5/load?full=1&a=b`,
    );
    expect(request({ url: `${SITE}/$[yyyy/M/d]/$[d]` }).url).toBe(`${SITE}/2027/3/1/1`);
  });

  test('finds JSON in the answer however it is spaced, and takes no empty answer for a good one', () => {
    const condition = '{ "state": "not ready", "n": 1';
    const bodies = [{ state: 'not ready', n: 1 }, { state: 'ready' }, ''];
    const passed = (httpCheckCondition) => bodies.map(request({ httpCheckCondition, condition }).passes);
    expect(passed('BODY_CONTAINS')).toEqual([true, false, false]);
    expect(passed('BODY_NOT_CONTAINS')).toEqual([false, true, false]);
  });

  test('waits as long as it did, and posts an empty object beside its params', () => {
    expect(request({ socketTimeout: 3_600_000 }).timeout).toBe(3_600_000);
    expect(request({ socketTimeout: 60_000 }).timeout).toBe(600_000);
    expect(request({ httpMethod: 'POST', httpParams: own({ a: 'b' }) }).body).toEqual({});
  });
});

describe('variables', () => {
  test.each([
    "cat <<EOF\n-- it's\nwhere day = '${day}' # ${n}\nEOF\necho '${n}'",
    "cat <<'EOF' | cat # it's\n'${day}' $HOME `x` \\$ \\\nEOF\necho '${n}'",
    'cat <<-"END SQL"; cat <<\\B\n\t${day} $x\n\tEND SQL\n$y\nB',
    `echo "$(echo 'a \${day}' "b '\${n}'")" "\`echo '\${n}'\`" "<<A '\${n}'" a#'\${n}'`,
    "cat <<< '${day}'; echo $((1 << ${n})) \\''${n}'",
  ])('in %j print what pasting them did', (rawScript) => {
    const { tasks, scope, verdicts } = imported(workflow([['SHELL', { rawScript }]]));
    const env = { PATH: process.env.PATH, ...renderJson(tasks[0].env, scope) };
    const printed = (script) => spawnSync('bash', ['-c', script], { env, encoding: 'utf8' }).output.join();
    const pasted = rawScript.replaceAll('${day}', '2027-02-28').replaceAll('${n}', '5');
    expect(printed(tasks[0].command)).toBe(printed(pasted));
    expect(verdicts[1].status).toBe('imported');
  });

  test('are not looked for in the comments of a query or of Python', () => {
    const sql = "select /* it's ${day} */ ${n}, 'a'";
    const rawScript = `# it's \${n}\nprint("it's", '\${day}')`;
    const { tasks } = imported(
      workflow([
        ['SQL', { type: 'MYSQL', sql }],
        ['PYTHON', { rawScript }],
      ]),
    );
    expect(tasks[0].query).toBe("select /* it's ${day} */ ?, 'a'");
    expect(tasks[1].command).toContain(`print("it's", __import__("os").environ["DS_DAY"])`);
  });

  test('reach a shell script as data, however they are quoted', () => {
    const rawScript =
      "# it's here\r\nfalse\r\nown=1; echo ${system.biz.date} \"${region}\" '${day} $own' ${own} $[yyyyMMdd+7*2] ${system.datetime} ${dir}";
    const localParams = [{ prop: 'dir', value: '/data/${system.biz.curdate}' }];
    const { tasks, scope } = imported(
      workflow([['SHELL', { rawScript, localParams }]], {
        schedule: { crontab: '0 0 0 * * ?', timezoneId: 'Asia/Tokyo' },
      }),
    );
    const env = { PATH: process.env.PATH, ...renderJson(tasks[0].env, scope) };
    expect(spawnSync('bash', ['-eo', 'pipefail', '-c', tasks[0].command], { env, encoding: 'utf8' }).stdout).toBe(
      '20270228 eu west 2027-02-28 $own 1 20270315 20270301103000 /data/20270301\n',
    );
  });

  test('become the params of a query, the encoded parts of a URL, and the environment of Python', () => {
    const httpParams = [
      { prop: 'r', value: 'a&${region}', httpParametersType: 'PARAMETER' },
      { prop: 'X-Day', value: '${day}', httpParametersType: 'HEADERS' },
    ];
    const {
      tasks: [sql, http, python],
      scope,
      verdicts,
    } = imported(
      workflow([
        ['SQL', { type: 'POSTGRESQL', datasource: 3, sql: "select 1 where day = '${day}' and n > ${n}" }],
        [
          'HTTP',
          {
            url: 'https://example.com/x',
            httpMethod: 'GET',
            httpParams,
            httpCheckCondition: 'BODY_CONTAINS',
            condition: '"ok":true',
          },
        ],
        ['PYTHON', { rawScript: 'print("${region}")' }],
      ]),
    );
    expect([sql.query, renderJson(sql.params, scope)]).toEqual([
      'select 1 where day = $1 and n > $2',
      ['2027-02-28', '5'],
    ]);
    expect(verdicts[1].reason).toContain('secret DATASOURCE_3');
    expect([renderUrl(http.url, scope), renderJson(http.headers, scope)]).toEqual([
      'https://example.com/x?r=a%26eu%20west',
      { 'X-Day': '2027-02-28' },
    ]);
    expect([true, false].map((ok) => holds(http.expect, { ...scope, output: { body: { ok } } }))).toEqual([
      true,
      false,
    ]);
    expect(python).toMatchObject({
      command: expect.stringContaining('environ["DS_REGION"]'),
      env: { DS_REGION: '${{ params.region }}' },
    });
  });
});
