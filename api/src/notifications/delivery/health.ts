import { channels, type Transaction } from '@belfry/db';
import { and, eq } from 'drizzle-orm';
import type { TryResult } from './attempt';

/** Stores a try's result on its channel, unless the channel's config has changed since the try began. */
export const noteHealth = (
  tx: Transaction,
  { workspaceId, id, sealedConfig }: { workspaceId: string; id: string; sealedConfig: string },
  result: TryResult,
  at: number,
) =>
  tx
    .update(channels)
    .set(
      result.sent
        ? { lastSentAt: at, lastError: null, lastErrorAt: null, gone: false }
        : { lastError: result.note, lastErrorAt: at, gone: result.gone ?? false },
    )
    .where(and(eq(channels.workspaceId, workspaceId), eq(channels.id, id), eq(channels.sealedConfig, sealedConfig)));
