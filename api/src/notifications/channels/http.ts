import { request } from 'undici';
import { z } from 'zod';
import { type SendContext, Undelivered } from './channel';

export interface Reply {
  status: number;
  ok: boolean;
  /** The start of its body. */
  text: string;
  header(name: string): string | undefined;
  /** What Retry-After asks for. */
  holdMs: number | undefined;
}

const LONGEST_REPLY = 64 * 1024;

export const basicAuth = (user: string, password: string) =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** Retry-After holds seconds or a date. */
function holdOf(retryAfter: string | undefined, now: number) {
  if (!retryAfter) return undefined;
  const ms = Number.isNaN(Number(retryAfter)) ? Date.parse(retryAfter) - now : Number(retryAfter) * 1000;
  return ms > 0 ? ms : undefined;
}

/** Sends a string as JSON that is already encoded, and a login in the URL as basic authentication. */
export async function call(
  context: SendContext,
  address: string | URL,
  body: object | string,
  { method = 'POST', headers = {} }: { method?: 'POST' | 'PUT'; headers?: Record<string, string> } = {},
): Promise<Reply> {
  const url = new URL(address);
  const form = body instanceof URLSearchParams;
  const response = await request(url, {
    method,
    dispatcher: context.network.dispatcher,
    signal: context.signal,
    body: form || typeof body === 'string' ? String(body) : JSON.stringify(body),
    headers: {
      'content-type': form ? 'application/x-www-form-urlencoded' : 'application/json',
      'user-agent': 'Belfry',
      ...(url.username && {
        authorization: basicAuth(decodeURIComponent(url.username), decodeURIComponent(url.password)),
      }),
      ...headers,
    },
  });
  let text = '';
  for await (const chunk of response.body.setEncoding('utf8')) {
    text += chunk;
    if (text.length > LONGEST_REPLY) break;
  }
  const header = (name: string) => response.headers[name]?.toString();
  const status = response.statusCode;
  return {
    status,
    ok: status >= 200 && status < 300,
    text,
    header,
    holdMs: holdOf(header('retry-after'), context.now),
  };
}

/** The reply's JSON, if it has this shape. */
export function read<T>(reply: Reply, shape: z.ZodType<T>): T | undefined {
  try {
    return shape.parse(JSON.parse(reply.text));
  } catch {
    return undefined;
  }
}

export const isTemporary = (status: number) => status === 408 || status === 429 || status >= 500;

/** Unless the advice says otherwise, a timeout, 429 and 5xx are worth another try, and nothing else is. */
export const refusal = ({ status, text, holdMs }: Reply, advice: Undelivered['advice'] = {}) =>
  new Undelivered(`HTTP ${status}${text.trim() ? `: ${text.trim()}` : ''}`, {
    ...advice,
    permanent: advice.permanent ?? !isTemporary(status),
    holdMs: Math.max(holdMs ?? 0, advice.holdMs ?? 0) || undefined,
  });

/** A web page in place of the API's answer comes from a wrong URL or a proxy's sign-in form. */
export function expectOk(reply: Reply): undefined {
  if (!reply.ok || reply.text.trimStart().startsWith('<')) throw refusal(reply);
}

/** DingTalk's documentation gives its code both as a number and as a string. */
const errorCode = z
  .union([
    z.number(),
    z
      .string()
      .regex(/^-?\d+$/)
      .transform(Number),
  ])
  .optional();
const coded = z.object({ errcode: errorCode, code: errorCode });

export interface ErrorCodes {
  /** The field of the reply that holds the code. */
  field: 'errcode' | 'code';
  /** Codes that no retry can help. All others are retried, since these services add codes without documenting them. */
  permanent: number[];
  /** How long to send nothing after each of the codes that mean "too fast". */
  holdMs: Record<number, number>;
}

/** For services that report a failure by a code in the body, often with status 200. */
export function expectCodeZero(reply: Reply, { field, permanent, holdMs }: ErrorCodes): undefined {
  const code = read(reply, coded)?.[field];
  if (code) throw refusal(reply, { permanent: permanent.includes(code), holdMs: holdMs[code] });
  if (!reply.ok || code === undefined) throw refusal(reply);
}
