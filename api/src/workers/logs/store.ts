import { logChunks } from '@belfry/db';
import { Counter } from 'prom-client';
import type { AttemptRef } from '../../runs/types';
import { paced } from '../../runtime/pace';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { Mask } from '../../workspaces/secrets/masking';
import type { Persist } from '../persist';
import { logEnd } from './read';
import { trimmer } from './trim';

/** The signal, with the run's id, that a log has grown. */
export const LOG_GREW = 'log';
const GATHER_MS = 100;
/** With this much of its log unstored, a task has to wait. */
const BACKLOG = 512 * 1024;
const ROWS_AT_ONCE = 1000;

type Row = typeof logChunks.$inferInsert;

/** Positions count the code units of a worker's own text, before masking. */
export interface LogWriter {
  /** A promise asks the caller to hold back until it resolves. Text before `from` that is already known is skipped. */
  write(text: string, from?: number): Promise<void> | undefined;
  /** Stores what it can, and answers with the position before which the worker may forget its text. */
  flush(): Promise<number>;
  /** Resolves once all is durable. */
  end(): Promise<void>;
  /** Drops what is unstored, since another writer takes over. */
  abandon(): void;
}

interface Opening {
  /** The secrets that the attempt was given, which may have been replaced since. */
  given?: Mask;
  /** Whether part of the log may be stored already. */
  resumed?: boolean;
}

export type LogStore = ReturnType<typeof createLogStore>;

/** Writes the logs of all attempts in shared statements. */
export function createLogStore(app: WorkspacesApp, persist: Persist) {
  const { db } = app.database;
  const bytes = new Counter({ name: 'belfry_log_bytes_total', help: 'Bytes of log stored.', registers: [app.metrics] });
  /** Each gives its writer's unstored rows, the same ones again until they are stored. */
  let wanting = new Set<{ rows(): Promise<Row[]>; stored(): void }>();
  let waiting: (() => void)[] = [];

  const rounds = paced(GATHER_MS, async () => {
    const [writers, waiters] = [[...wanting], waiting];
    [wanting, waiting] = [new Set(), []];
    await persist(async () => {
      const rows: Row[] = [];
      for (const writer of writers) rows.push(...(await writer.rows()));
      for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
        await db
          .insert(logChunks)
          .values(rows.slice(from, from + ROWS_AT_ONCE))
          .onConflictDoNothing();
      }
      for (const writer of writers) writer.stored();
      bytes.inc(rows.reduce((sum, row) => sum + row.size, 0));
      for (const runId of new Set(rows.map((row) => row.runId))) app.signals.send(LOG_GREW, runId);
    }).catch(() => app.log.warn('The server stopped before some logs could be stored'));
    for (const waiter of waiters) waiter();
  });

  function open({ workspaceId, runId, task, attempt }: AttemptRef, { given, resumed }: Opening = {}): LogWriter {
    const key = { workspaceId, runId, task, attempt };
    let state: ReturnType<typeof begin> | undefined;
    let incoming = '';
    /** The position of the end of `incoming`. */
    let received = 0;
    let unstored: Row[] = [];
    let storedUpTo = 0;
    let ended = false;
    let abandoned = false;

    const begin = (mask: Mask, { size, consumed }: { size: number; consumed: number }) => ({
      mask,
      stream: mask.stream(),
      trim: trimmer(size),
      read: consumed,
      settled: consumed,
    });

    async function rows(): Promise<Row[]> {
      const secrets = await app.workspaces.secrets(workspaceId);
      const stored = !state && resumed ? await logEnd(db, key) : { size: 0, consumed: 0 };
      if (abandoned) return [];
      state ??= begin(given ?? secrets, stored);
      const { mask, stream, trim } = state;
      const known = state.read - (received - incoming.length);
      if (known < 0) trim.lose(-known);
      const masked = stream.push(incoming.slice(Math.max(known, 0))) + (ended ? stream.end() : '');
      incoming = '';
      state.read = Math.max(state.read, received);
      state.settled = state.read - stream.held();
      const chunks = [...trim.write(mask === secrets ? masked : secrets.mask(masked)), ...(ended ? trim.end() : [])];
      for (const chunk of chunks) unstored.push({ ...key, ...chunk, consumed: state.settled });
      return unstored;
    }

    const entry = {
      rows,
      stored() {
        unstored = [];
        storedUpTo = state?.settled ?? 0;
      },
    };
    const durable = () =>
      new Promise<void>((resolve) => {
        wanting.add(entry);
        waiting.push(resolve);
        rounds.poke(true);
      });

    return {
      write(text, from = received) {
        incoming += text;
        received = from + text.length;
        if (incoming.length >= BACKLOG) return durable();
        wanting.add(entry);
        rounds.poke();
      },
      flush: () => durable().then(() => storedUpTo),
      end() {
        ended = true;
        return durable();
      },
      abandon() {
        abandoned = true;
      },
    };
  }

  return {
    open,
    async append(attempt: AttemptRef, text: string, isFirst = false) {
      const consumed = isFirst ? 0 : (await logEnd(db, attempt)).consumed;
      const writer = open(attempt, { resumed: !isFirst });
      writer.write(text, consumed);
      await writer.end();
    },
  };
}
