import { literal, Unconvertible } from './report';

export const PLACEHOLDER = /\$\{[^{}\n]{1,200}\}|\$\[[^[\]\n]{1,200}\]/g;
/** Splits a text, with its placeholders at the odd places. */
export const BY_PLACEHOLDER = new RegExp(`(${PLACEHOLDER.source})`);

const SYSTEM = new Map([
  ['system.biz.date', 'yyyyMMdd-1'],
  ['system.biz.curdate', 'yyyyMMdd'],
  ['system.datetime', 'yyyyMMddHHmmss'],
]);
const DATE = /^([yMdHms][-yMdHms/:. _]*?)(?:([+-]\d+)(?:\*(\d+))?)?$/;

export const quoted = (text: string) => JSON.stringify(text);
export const fieldOf = (owner: string, name: string) =>
  /^[A-Za-z_]\w*$/.test(name) && !/^(in|true|false|null)$/.test(name)
    ? `${owner}.${name}`
    : `${owner}[${quoted(name)}]`;

export const isFixed = (value: string) => value.search(PLACEHOLDER) < 0;

function dateOf(written: string, zone: string): string {
  const [, pattern, days = '0', times = '1'] = DATE.exec(written) ?? [];
  const shift = Number(days) * Number(times);
  const hasTime = /[Hms]/.test(pattern ?? '');
  if (!pattern || (hasTime && shift !== 0)) throw new Unconvertible(`Belfry has nothing like $[${written}].`);
  if (hasTime)
    return `formatTime(run.scheduledFor == null ? run.date : run.scheduledFor, ${quoted(pattern)}, ${quoted(zone)})`;
  const date = shift === 0 ? 'run.date' : `addDays(run.date, ${shift})`;
  return pattern === 'yyyy-MM-dd' ? date : `formatTime(${date}, ${quoted(pattern)})`;
}

export interface WorkflowVariables {
  /** The expression for a placeholder. Undefined for a name that nothing declares, such as a shell's own. */
  expression(placeholder: string): string | undefined;
  /** Text with its placeholders as templates. */
  template(text: string): string;
  /** One expression for a whole text. */
  whole(text: string): string;
  /** What a placeholder stands for unless a run overrides it, with each date as its pattern. */
  sample(placeholder: string): string;
  /** The job's params that the expressions so far have read. */
  params: Set<string>;
}

/** Global values without placeholders are the job's params. All other values are written out where they are used. */
export function variablesOf(
  globals: Map<string, string>,
  locals: Map<string, string>,
  zone: string,
): WorkflowVariables {
  const params = new Set<string>();

  function expression(placeholder: string, inside: string[] = []): string | undefined {
    const name = placeholder.slice(2, -1);
    if (placeholder.startsWith('$['))
      return DATE.test(name) || /[yMdHms]{2}|[a-z]\(/.test(name) ? dateOf(name, zone) : undefined;
    if (name.startsWith('setValue('))
      throw new Unconvertible('It passes values on with setValue. Write them to $BELFRY_OUTPUT.');
    const system = SYSTEM.get(name);
    if (system) return dateOf(system, zone);
    if (name.startsWith('system.')) throw new Unconvertible(`Belfry has nothing like ${placeholder}.`);
    // A local value such as "${day}" stands for the global one of the same name.
    const local = inside.includes(name) ? undefined : locals.get(name);
    const value = local ?? globals.get(name);
    if (value === undefined) return undefined;
    if (local === undefined && isFixed(value)) {
      params.add(name);
      return fieldOf('params', name);
    }
    if (inside.length > 2) throw new Unconvertible(`The value of ${placeholder} is nested too deeply.`);
    if ((value.match(PLACEHOLDER)?.length ?? 0) > 10)
      throw new Unconvertible(`The value of ${placeholder} has too many variables.`);
    return whole(value, [...inside, name]);
  }

  function whole(text: string, inside: string[] = []): string {
    const terms = text
      .split(BY_PLACEHOLDER)
      .flatMap((part, index) => (part ? (index % 2 && expression(part, inside)) || quoted(part) : []));
    return terms.join(' + ') || '""';
  }

  function sample(placeholder: string, inside: string[] = []): string {
    const name = placeholder.slice(2, -1);
    if (placeholder.startsWith('$[')) return name;
    const value = (inside.includes(name) ? undefined : locals.get(name)) ?? globals.get(name) ?? SYSTEM.get(name);
    if (value === undefined || inside.length > 3) return placeholder;
    return value.replace(PLACEHOLDER, (found) => sample(found, [...inside, name]));
  }

  return {
    params,
    expression,
    whole,
    sample,
    template: (text) =>
      text.replace(new RegExp(`\\$\\{\\{|${PLACEHOLDER.source}`, 'g'), (found) =>
        found === '${{' ? literal(found) : `\${{ ${required(expression(found), found)} }}`,
      ),
  };
}

export function required(expression: string | undefined, placeholder: string): string {
  if (expression === undefined) throw new Unconvertible(`Nothing in the workflow gives ${placeholder} a value.`);
  return expression;
}
