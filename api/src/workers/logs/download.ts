import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { checked } from '../../graphql/input';
import type { AttemptRef } from '../../runs/types';
import { Refusal } from '../../runtime/errors';
import { createShares } from '../../runtime/meter/shares';
import { statusOf } from '../../workspaces/access/http-errors';
import type { WorkspacesApp } from '../../workspaces/feature';
import { logReader, pagesFrom } from './read';

/** Each holds a page for as long as its reader takes, so one that stops reading is dropped. */
const DOWNLOADS_AT_ONCE = 128;
const LONGEST_PAUSE_MS = 60_000;

const query = z.object({
  workspace: z.string(),
  run: z.uuid(),
  task: z.string().regex(/^[^\0]+$/),
  attempt: z.coerce
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1),
});

export const downloadPath = ({ workspaceId, runId, task, attempt }: AttemptRef) =>
  `/download/log?${new URLSearchParams({ workspace: workspaceId, run: runId, task, attempt: String(attempt) })}`;

export function serveDownloads(app: Pick<WorkspacesApp, 'identify' | 'routes' | 'meter'>) {
  const downloads = createShares(DOWNLOADS_AT_ONCE, app.meter);
  app.routes.get('/download/log', async (request, response) => {
    try {
      const { workspace, run, task, attempt } = checked(query, request.query);
      const access = await (await app.identify(request)).context().enter(workspace);
      access.require('read');
      const pages = pagesFrom(logReader(access), { workspaceId: access.workspace.id, runId: run, task, attempt }, 0);
      response.attachment(`${task}-${attempt}.log`).type('text/plain; charset=utf-8');
      response.set({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
      await downloads.hold(access.account, 1, async () => {
        if (response.destroyed) return;
        response.setTimeout(LONGEST_PAUSE_MS, () => response.destroy());
        await pipeline(async function* () {
          for await (const { text } of pages) yield text;
        }, response);
      });
    } catch (error) {
      if (error instanceof Refusal) response.status(statusOf(error)).type('text').send(error.message);
      else if (!response.destroyed) throw error;
    }
  });
}
