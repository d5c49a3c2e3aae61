import type { IncomingHttpHeaders } from 'node:http';

/** The origin of the page that sent a request, unless that page is Belfry's own. Programs send none. */
export function foreignOrigin({ origin, host }: IncomingHttpHeaders, ownUrl: string): string | null {
  if (origin === undefined || origin === new URL(ownUrl).origin) return null;
  const sameHost = origin === `https://${host}` || (origin === `http://${host}` && ownUrl.startsWith('http:'));
  return sameHost ? null : origin;
}
