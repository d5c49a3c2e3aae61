import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import express, { type Request, type Response, Router } from 'express';
import { packagePath } from '../package';

const DASHBOARD = packagePath('web/out');
const GRAPHIQL = packagePath('api/dist/graphiql');

/**
 * The Content-Security-Policy for a page. It allows the page's inline scripts by hash, and nothing from other origins.
 */
function contentSecurityPolicy(html: string, { host, path }: Request): string {
  const hashes = [...html.matchAll(/<script\b[^>]*>(.*?)<\/script>/gs)].flatMap(([, script]) =>
    script ? [`'sha256-${createHash('sha256').update(script).digest('base64')}'`] : [],
  );
  // Safari's 'self' does not cover WebSockets.
  const sockets = /^[\w.:-]+$/.test(host) ? [`ws://${host}`, `wss://${host}`] : [];
  return [
    "default-src 'self'",
    ["script-src 'self'", ...hashes].join(' '),
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "font-src 'self' data:",
    ["connect-src 'self'", ...sockets].join(' '),
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    // Boards are made to be embedded.
    ...(path === '/board' ? [] : ["frame-ancestors 'none'"]),
  ].join('; ');
}

/** Returns false if there is no such page. */
async function sendPage(file: string, request: Request, response: Response): Promise<boolean> {
  const html = await readFile(file, 'utf8').catch(() => null);
  if (html === null) return false;
  response
    .set({ 'content-security-policy': contentSecurityPolicy(html, request), 'cache-control': 'no-cache' })
    .send(html);
  return true;
}

/** The dashboard's static export, and GraphiQL. It answers every request that reaches it. */
export function pageRoutes(): Router {
  const files = (folder: string, options = {}) => express.static(folder, { index: false, redirect: false, ...options });
  return Router()
    .get(
      '/graphql',
      async (request, response, next) => (await sendPage(join(GRAPHIQL, 'index.html'), request, response)) || next(),
    )
    .get(/^(\/[\w-]+)*\/?$/, async (request, response, next) => {
      const name = request.path.replace(/\/$/, '') || 'index';
      return (await sendPage(join(DASHBOARD, `${name}.html`), request, response)) || next();
    })
    .use('/graphiql', files(GRAPHIQL, { setHeaders }))
    .use('/_next/static', files(join(DASHBOARD, '_next/static'), { immutable: true, maxAge: '1y' }))
    .use(files(DASHBOARD, { setHeaders }))
    .use(async (request, response) => {
      if (await sendPage(join(DASHBOARD, '404.html'), request, response.status(404))) return;
      response.type('text').send('Not found. If you expected the dashboard, build it with: npm run build\n');
    });
}

/** An HTML file that is requested by its file name bypasses `sendPage`, so it gets a policy that allows nothing. */
const setHeaders = (response: Response) =>
  response.set('content-security-policy', "default-src 'none'; frame-ancestors 'none'");
