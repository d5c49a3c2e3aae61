import { MINUTE } from '../duration';
import { HTTP_TIMEOUT } from '../kinds/http';
import { usesBackground } from './background';
import type { TaskParams } from './dolphin-export';
import { type Quoting, withVariables } from './dolphin-shell';
import { BY_PLACEHOLDER, PLACEHOLDER, quoted, required, type WorkflowVariables } from './dolphin-variables';
import { credentialNotes, Unconvertible, withInput } from './report';

/** The keys of a task's kind. It adds to `notes` what a person should know. */
type Converter = (params: TaskParams, variables: WorkflowVariables, notes: string[]) => Record<string, unknown>;

/** Gives each placeholder a variable of the environment. */
function environment(variables: WorkflowVariables) {
  const names = new Map<string, string>();
  const env = new Map<string, string>();
  function nameFor(placeholder: string): string | undefined {
    const expression = variables.expression(placeholder);
    if (expression === undefined || names.has(placeholder)) return names.get(placeholder);
    const wanted = `DS_${placeholder.slice(2, -1).replace(/\W+/g, '_').toUpperCase()}`;
    const name = env.has(wanted) ? `${wanted}_${env.size}` : wanted;
    names.set(placeholder, name);
    env.set(name, `\${{ ${expression} }}`);
    return name;
  }
  return { nameFor, keys: () => (env.size > 0 ? { env: Object.fromEntries(env) } : {}) };
}

/** Shell syntax that takes effect when a value is pasted into a script, but not when it is read from a variable. */
const SHELL_CODE: Record<Quoting, RegExp> = {
  none: /[$`\\"';&|<>(){}]|^~/,
  single: /'/,
  double: /[$`\\"]/,
  document: /[$`\\]/,
};

const wasCode = (placeholder: string) =>
  `To do: the value of ${placeholder} was read as code, and is now text. Write it into the script.`;

/** The variables that a script reads but never sets. A name in capitals, such as JAVA_HOME, is assumed to be the machine's. */
function unsetVariables(script: string): string[] {
  const words = new Set(script.replace(/\$\{?\w+/g, '').match(/\w+/g));
  return [...new Set(script.match(/\$\{\w+\}/g))].filter(
    (found) => /[a-z]/.test(found) && !words.has(found.slice(2, -1)),
  );
}

const shell: Converter = ({ rawScript }, variables, notes) => {
  const { nameFor, keys } = environment(variables);
  const code = new Set<string>();
  const filled = withVariables(rawScript.replace(/\r\n/g, '\n'), (placeholder, quoting) => {
    const name = nameFor(placeholder);
    if (name && SHELL_CODE[quoting].test(variables.sample(placeholder))) code.add(placeholder);
    return name;
  });
  notes.push(...[...code].map(wasCode));
  if (usesBackground(filled, 'bash') && !/\bwait\b/.test(filled))
    notes.push('To do: what it leaves running in the background is now killed. If it does, end it with "wait".');
  const unset = unsetVariables(filled).join(', ');
  if (unset)
    notes.push(`To do: give ${unset} a value under "env". It may have come from a project, a parent or a task.`);
  return { shell: `set +e +o pipefail\n${filled}`, ...keys() };
};

/** Comments and strings, so that quotes inside them are not taken for a string's own. */
const PYTHON_PARTS = /#.*|\w*("""|'''|"|')((?:\\[\s\S]|[^\\])*?)(?:\1|$)|\w+/g;

const python: Converter = ({ rawScript }, variables, notes) => {
  const { nameFor, keys } = environment(variables);
  const filled = rawScript.replace(/\r\n/g, '\n').replace(PYTHON_PARTS, (part, _quote, text = '') => {
    const name = /^['"]/.test(part) && text.match(PLACEHOLDER)?.[0] === text && nameFor(text);
    if (name && variables.sample(text).includes('\\')) notes.push(wasCode(text));
    return name ? `__import__("os").environ["${name}"]` : part;
  });
  const left = filled
    .replace(PYTHON_PARTS, (part) => (part.startsWith('#') ? '' : part))
    .match(PLACEHOLDER)
    ?.find((found) => variables.expression(found));
  if (left) throw new Unconvertible(`${left} is pasted into its code. Pass it in "env", and read it from os.environ.`);
  return { shell: withInput('python3 -', filled), ...keys() };
};

function checkOf({ httpCheckCondition: check, condition }: TaskParams) {
  // A JSON reply is parsed, so turning it back into text loses its spaces.
  const compact = condition.replace(/(?<=")\s*:\s*/g, ':').replace(/(?<=[,{[])\s+(?=["{[])|(?<=\S)\s+(?=[}\]])/g, '');
  const contains = [...new Set([condition, compact])].map((text) => `toText(output.body).contains(${quoted(text)})`);
  if (check === 'BODY_CONTAINS') return { expect: contains.join(' || ') };
  if (check === 'BODY_NOT_CONTAINS') return { expect: ['toText(output.body) != ""', ...contains].join(' && !') };
  if (check !== 'STATUS_CODE_CUSTOM') return {};
  if (!/^[1-5]\d\d$/.test(condition.trim())) throw new Unconvertible(`"${condition}" is not a status.`);
  return { status: [Number(condition)], expect: `output.status == ${Number(condition)}` };
}

/** A value inside a URL is percent-encoded. If a variable holds a path or a query, the whole URL becomes one expression. */
function urlOf(url: string, { template, whole, sample }: WorkflowVariables): string {
  const templated = template(url);
  const shapes = [...url.matchAll(PLACEHOLDER)].some(
    ({ 0: found, index }) => index > 0 && /[/?&=%@]/.test(sample(found)),
  );
  return shapes ? `\${{ ${whole(url)} }}` : templated;
}

const http: Converter = (params, variables, notes) => {
  const { template } = variables;
  const of = (type: string) => params.httpParams.filter((param) => (param.httpParametersType || 'PARAMETER') === type);
  const mapOf = (type: string) =>
    of(type).length > 0 ? Object.fromEntries(of(type).map(({ prop, value }) => [prop, template(value)])) : undefined;
  const encoded = (text: string) =>
    text
      .split(BY_PLACEHOLDER)
      .map((part, index) => (index % 2 ? template(part) : encodeURIComponent(part.toWellFormed())))
      .join('');
  const query = of('PARAMETER').map(({ prop, value }) => `${encoded(prop)}=${encoded(value)}`);
  const { status, expect } = checkOf(params);
  const headers = mapOf('HEADERS');
  const isTyped = Object.keys(headers ?? {}).some((name) => name.toLowerCase() === 'content-type');
  const isJsonText = /^\s*[{[]/.test(params.httpBody);
  const { url, httpMethod, httpBody, httpParams, connectTimeout, socketTimeout } = params;
  const address = urlOf(url.trim(), variables);
  const hasQuery = url.replace(PLACEHOLDER, (found) => variables.sample(found)).includes('?');
  const emptyBody = httpParams.length > 0 && /^(POST|PUT)$/.test(httpMethod) ? {} : undefined;
  const longestWait = Math.max(connectTimeout, socketTimeout);
  if (httpBody && of('BODY').length > 0) notes.push('Its body is sent, and its params of the type BODY are left out.');
  notes.push(...credentialNotes(httpParams.map(({ prop, value }) => [prop, value])));
  return {
    http: {
      url: [address, query.join('&')].filter(Boolean).join(hasQuery ? '&' : '?'),
      method: httpMethod || 'GET',
      headers: isJsonText && !isTyped ? { ...headers, 'content-type': 'application/json' } : headers,
      body: httpBody ? template(httpBody) : (mapOf('BODY') ?? emptyBody),
      status,
    },
    expect,
    timeout: longestWait > HTTP_TIMEOUT ? `${Math.ceil(longestWait / MINUTE)}m` : undefined,
  };
};

const SQL_PARTS = new RegExp(`--.*|/\\*[^]*?(?:\\*/|$)|'(?:[^']|'')*'|"[^"]*"|\\w?(?:${PLACEHOLDER.source})\\w?`, 'g');

const sql: Converter = (params, variables, notes) => {
  const { type, datasource, preStatements, postStatements } = params;
  if (type !== 'POSTGRESQL' && type !== 'MYSQL')
    throw new Unconvertible(`Belfry cannot query ${type || 'this kind of database'}.`);
  if ([...preStatements, ...postStatements].some((statement) => statement.trim())) {
    throw new Unconvertible('Its pre- and post-statements share one session, which tasks do not.');
  }
  if (params.sql.includes('!{')) throw new Unconvertible('It pastes a value into the query with !{ }.');
  const values: string[] = [];
  const query = params.sql.replace(SQL_PARTS, (part) => {
    const [found] = /^(--|\/\*)/.test(part) ? [] : (part.match(PLACEHOLDER) ?? []);
    if (!found) return part;
    if (part.replace(/^(['"])(.*)\1$/s, '$2') !== found) {
      throw new Unconvertible(`${found} is part of a longer name or text in its query, and so cannot be a parameter.`);
    }
    values.push(`\${{ ${required(variables.expression(found), found)} }}`);
    if (/^\[.*\]$/s.test(variables.sample(found)))
      throw new Unconvertible(`${found} is a list, and a parameter is one value.`);
    return type === 'MYSQL' ? '?' : `$${values.length}`;
  });
  if (values.length > 0 && /;\s*\S/.test(query.replace(SQL_PARTS, ''))) {
    throw new Unconvertible('It has variables and several statements. Give each statement a task.');
  }
  const secret = `DATASOURCE_${datasource.replace(/\W/g, '_')}`;
  notes.push(`To do: set the secret ${secret} to the URL of data source ${datasource}.`);
  if (params.sendEmail === 'TRUE') notes.push('Its result is no longer mailed, and is its output.');
  return { sql: { connection: `\${{ secrets.${secret} }}`, query, params: values.length > 0 ? values : undefined } };
};

/** The task types that a worker executes. */
export const WORK = new Map([
  ['SHELL', shell],
  ['PYTHON', python],
  ['HTTP', http],
  ['SQL', sql],
]);
