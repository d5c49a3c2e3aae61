import { unescape as percentDecode } from 'node:querystring';

/** Shorter lines and paths, such as a lone brace or `/api/v1`, are too common to hide. */
const SHORTEST_LINE = 16;
/** The same for a field of unknown meaning, such as `"host": "localhost"`. */
const SHORTEST_FIELD = 12;
/** And for one whose name says that it is a credential, such as `"auth": "no"`. */
const SHORTEST_CREDENTIAL = 4;
/** A JSON field can hold a URL, or more JSON as text. */
const DEEPEST = 3;

const CREDENTIAL_NAME = /pass|pwd|pw$|secret|token|key|credential|auth$|authorization|sig$|signature|pin$/i;
const isCredential = (name: string, value: string) => value.length >= SHORTEST_CREDENTIAL && CREDENTIAL_NAME.test(name);

/** Its user, its password, both together as Basic authentication sends them, and its path. */
function partsOfUrl(text: string): string[] {
  const afterScheme = /^\w[\w+.:-]{0,30}:\/\/(\S*)$/.exec(text)?.[1];
  if (afterScheme === undefined) return [];
  // A password with an unescaped "/" makes the URL invalid, and the error that says so is likely to quote it.
  const [, user = '', password = ''] =
    /^([^/:@]*)(?::([^/]*))?@/.exec(afterScheme) ?? /^([^/:@]*):(?!\d+\/)(.*)@/.exec(afterScheme) ?? [];
  const inQuery = /[?&]password=([^&#]*)/i.exec(afterScheme)?.[1] ?? '';
  // Git hosts and error trackers take a token in the user's place.
  const login = password ? [password, `${user}:${password}`] : user.length >= SHORTEST_FIELD ? [user] : [];
  // A site that refuses a webhook's URL often quotes the path, which is the secret part.
  const path = /^https?:\/\/[^/]*(\/.*)$/i.exec(text)?.[1] ?? '';
  const paths = [path, path.split('?')[0] ?? ''].filter((part) => part.length >= SHORTEST_LINE);
  return [...[...login, inQuery].flatMap((part) => [part, percentDecode(part)]), ...paths];
}

/** `name=value` or `name: value`, as in a query, a connection string, or an env, INI or YAML file. */
const SETTING =
  /(?<![\w-])([\w-]{1,64})[ \t]?[=:][ \t]?(?!\/\/)(?=(?:"([^"\n]{1,512})"|'([^'\n]{1,512})'|\{([^}\n]{1,512})\}|([^\s;&]{1,512})))/g;
/** Each could be the start of a long value, so their number bounds the work. */
const MOST_SETTINGS = 50;

function credentialsInSettings(text: string): string[] {
  const values: string[] = [];
  for (const [, name = '', ...written] of text.matchAll(SETTING)) {
    const value = written.find(Boolean) ?? '';
    if (isCredential(name, value) && values.push(value) === MOST_SETTINGS) break;
  }
  return values.flatMap((value) => [value, percentDecode(value)]);
}

/** Null unless the text is a JSON object or list. */
function fieldsOfJson(text: string): string[] | null {
  if (!/^[{[]/.test(text)) return null;
  const fields: string[] = [];
  try {
    JSON.parse(text, (name, value) => {
      if (typeof value !== 'string' && typeof value !== 'number') return;
      if (String(value).length >= SHORTEST_FIELD || isCredential(name, String(value))) fields.push(String(value));
    });
    return fields;
  } catch {
    return null;
  }
}

/** The parts of a secret that give it away by themselves, and that a task may print without the rest. */
export function partsOf(secret: string, depth = 1): string[] {
  const lines = secret.split('\n').map((line) => line.trim());
  const longLines = lines.filter((line) => line.length >= SHORTEST_LINE);
  const fields = fieldsOfJson(secret)?.map((field) => field.trim());
  if (fields)
    return [...fields.flatMap((field) => [field, ...(depth < DEEPEST ? partsOf(field, depth + 1) : [])]), ...longLines];
  const afterPrefix = /^(?:(?:Bearer|Basic|Token) +|[\w.@-]+:(?!\/\/))(\S+)$/i.exec(secret)?.[1] ?? '';
  const urls = lines.flatMap((line) =>
    partsOfUrl(line.replace(/^(?:export )?[\w-]+ ?[=:] ?["']?(?=\w[\w+.:-]{0,30}:\/\/)|["']$/g, '')),
  );
  return [
    ...urls,
    ...credentialsInSettings(secret),
    ...(afterPrefix.length >= SHORTEST_FIELD ? [afterPrefix] : []),
    ...longLines,
  ];
}
