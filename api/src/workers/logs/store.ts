import { logChunks } from '@belfry/db';
import { Counter } from 'prom-client';
import { topic } from '../../events/topic';
import type { AttemptRef } from '../../runs/types';
import { isTransient } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { Mask } from '../../workspaces/secrets/masking';
import type { WithRetries } from '../retries';
import { logEnd } from './read';
import { trimmer } from './trim';

/** The signal, with the run's id, that a log has grown. */
export const LOG_GREW = topic<string>('log');
const GATHER_MS = 100;
/** A task with this much of its log waiting to be stored is paused. */
const MOST_UNSTORED = 512 * 1024;
const ROWS_AT_ONCE = 1000;

type Row = typeof logChunks.$inferInsert;

/** Writes one attempt's log. Positions count UTF-16 code units of the worker's text, before secrets are masked. */
export interface LogWriter {
  /** If it returns a promise, write no more until that resolves. `from` is the text's position; repeats are skipped. */
  write(text: string, from?: number): Promise<void> | undefined;
  /** Stores what it can, and returns the position up to which the worker may discard its text. */
  flush(): Promise<number>;
  /** Resolves once all is durable. */
  end(): Promise<void>;
  /** Drops what is unstored, since another writer takes over. */
  abandon(): void;
}

interface OpenOptions {
  /** The secrets that the attempt was given, which may have been replaced since. */
  given?: Mask;
  /** Whether part of the log may be stored already. */
  resumed?: boolean;
}

/** One writer's text that is waiting to be stored. */
interface PendingLog {
  attempt: AttemptRef;
  /** The rows to insert. Each call returns the earlier ones again, until `stored` is called. */
  rows(): Promise<Row[]>;
  stored(): void;
  /** Drops what is unstored, and all that follows. */
  giveUp(): void;
  /** Called once what has been written so far is stored, or given up. */
  waiters: (() => void)[];
}

export type LogStore = ReturnType<typeof createLogStore>;

/** Writes the logs of all attempts in shared statements. */
export function createLogStore(app: WorkspacesApp, withRetries: WithRetries) {
  const { db } = app.database;
  const bytes = new Counter({ name: 'belfry_log_bytes_total', help: 'Bytes of log stored.', registers: [app.metrics] });
  const dirty = new Set<PendingLog>();
  /** Logs whose batch failed. Each is retried by itself, so that a bad one delays no other. */
  const retrying = new Set<PendingLog>();

  async function store(logs: PendingLog[]) {
    const rows: Row[] = [];
    for (const pending of logs) rows.push(...(await pending.rows()));
    for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
      await db
        .insert(logChunks)
        .values(rows.slice(from, from + ROWS_AT_ONCE))
        .onConflictDoNothing();
    }
    for (const pending of logs) pending.stored();
    bytes.inc(rows.reduce((sum, row) => sum + row.size, 0));
    for (const runId of new Set(rows.map((row) => row.runId))) app.signals.send(LOG_GREW, runId);
  }

  /** Gives up on a log that cannot be stored, since its task cannot end before it. */
  async function storeAlone(pending: PendingLog, waiters: (() => void)[]) {
    const { workspaceId, runId, task } = pending.attempt;
    retrying.add(pending);
    await withRetries(() => store([pending]), { mayGiveUp: true }).catch((error) => {
      pending.giveUp();
      const message = `The rest of the log of the task "${task}" in run ${runId} could not be stored, and was dropped.`;
      app.supervisor.tellAdmins({ about: 'storing logs', message, workspaceId, error });
    });
    retrying.delete(pending);
    for (const waiter of waiters) waiter();
    if (dirty.has(pending)) batches.poke(true);
  }

  /** Resolves with whether the batch was stored. A database outage is waited out, since no single log is to blame. */
  const storeBatch = (logs: PendingLog[]) =>
    withRetries(() =>
      store(logs).then(
        () => true,
        (error) => isTransient(error) && Promise.reject(error),
      ),
    ).catch(() => false);

  const batches = paced(GATHER_MS, async () => {
    const waitersOf = new Map<PendingLog, (() => void)[]>();
    for (const pending of dirty) {
      if (retrying.has(pending)) continue;
      dirty.delete(pending);
      waitersOf.set(pending, pending.waiters.splice(0));
    }
    const stored = await storeBatch([...waitersOf.keys()]);
    for (const [pending, waiters] of waitersOf) {
      if (stored) for (const waiter of waiters) waiter();
      else void storeAlone(pending, waiters);
    }
  });

  function open({ workspaceId, runId, task, attempt }: AttemptRef, { given, resumed }: OpenOptions = {}): LogWriter {
    const key = { workspaceId, runId, task, attempt };
    let state: ReturnType<typeof begin> | undefined;
    let incoming = '';
    /** The position of the end of `incoming`. */
    let received = 0;
    let unstored: Row[] = [];
    let storedUpTo = 0;
    let ended = false;
    let abandoned = false;
    let givenUp = false;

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

    const pending: PendingLog = {
      attempt: key,
      rows,
      stored() {
        unstored = [];
        storedUpTo = state?.settled ?? 0;
      },
      giveUp() {
        givenUp = true;
        incoming = '';
        unstored = [];
        dirty.delete(pending);
        for (const waiter of pending.waiters.splice(0)) waiter();
      },
      waiters: [],
    };
    const untilStored = () =>
      new Promise<void>((resolve) => {
        if (givenUp) return resolve();
        dirty.add(pending);
        pending.waiters.push(resolve);
        batches.poke(true);
      });

    return {
      write(text, from = received) {
        received = from + text.length;
        if (givenUp) return undefined;
        incoming += text;
        if (incoming.length >= MOST_UNSTORED) return untilStored();
        dirty.add(pending);
        batches.poke();
      },
      flush: () => untilStored().then(() => (givenUp ? received : storedUpTo)),
      end() {
        ended = true;
        return untilStored();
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
