import { logChunks } from '@belfry/db';
import { Counter } from 'prom-client';
import type { AttemptRef } from '../../runs/types';
import { isTransient } from '../../runtime/errors';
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

/** The store's side of one writer. */
interface Source {
  attempt: AttemptRef;
  /** Its unstored rows: the same ones again, and any new, until `stored` is called. */
  rows(): Promise<Row[]>;
  stored(): void;
  /** Drops what is unstored, and all that follows. */
  giveUp(): void;
  /** Called once what has been written so far is stored, or given up. */
  waiters: (() => void)[];
}

export type LogStore = ReturnType<typeof createLogStore>;

/** Writes the logs of all attempts in shared statements. */
export function createLogStore(app: WorkspacesApp, persist: Persist) {
  const { db } = app.database;
  const bytes = new Counter({ name: 'belfry_log_bytes_total', help: 'Bytes of log stored.', registers: [app.metrics] });
  const wanting = new Set<Source>();
  /** Those that failed, and are being tried by themselves so as to hold up no other. */
  const alone = new Set<Source>();

  async function store(sources: Source[]) {
    const rows: Row[] = [];
    for (const source of sources) rows.push(...(await source.rows()));
    for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
      await db
        .insert(logChunks)
        .values(rows.slice(from, from + ROWS_AT_ONCE))
        .onConflictDoNothing();
    }
    for (const source of sources) source.stored();
    bytes.inc(rows.reduce((sum, row) => sum + row.size, 0));
    for (const runId of new Set(rows.map((row) => row.runId))) app.signals.send(LOG_GREW, runId);
  }

  /** Gives up on a log that cannot be stored, since its task cannot end before it. */
  async function storeAlone(source: Source, waiters: (() => void)[]) {
    const { workspaceId, runId, task } = source.attempt;
    alone.add(source);
    await persist(() => store([source]), { mayGiveUp: true }).catch((error) => {
      source.giveUp();
      const message = `The rest of the log of the task "${task}" in run ${runId} could not be stored, and was dropped.`;
      app.supervisor.tellAdmins({ about: 'storing logs', message, workspaceId, error });
    });
    alone.delete(source);
    for (const waiter of waiters) waiter();
    if (wanting.has(source)) rounds.poke(true);
  }

  /** Resolves with whether the round was stored. It waits out an outage, which is no fault of any one log. */
  const storeTogether = (sources: Source[]) =>
    persist(() =>
      store(sources).then(
        () => true,
        (error) => isTransient(error) && Promise.reject(error),
      ),
    ).catch(() => false);

  const rounds = paced(GATHER_MS, async () => {
    const waitersOf = new Map<Source, (() => void)[]>();
    for (const source of wanting) {
      if (alone.has(source)) continue;
      wanting.delete(source);
      waitersOf.set(source, source.waiters.splice(0));
    }
    const stored = await storeTogether([...waitersOf.keys()]);
    for (const [source, waiters] of waitersOf) {
      if (stored) for (const waiter of waiters) waiter();
      else void storeAlone(source, waiters);
    }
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

    const source: Source = {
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
        wanting.delete(source);
        for (const waiter of source.waiters.splice(0)) waiter();
      },
      waiters: [],
    };
    const durable = () =>
      new Promise<void>((resolve) => {
        if (givenUp) return resolve();
        wanting.add(source);
        source.waiters.push(resolve);
        rounds.poke(true);
      });

    return {
      write(text, from = received) {
        received = from + text.length;
        if (givenUp) return undefined;
        incoming += text;
        if (incoming.length >= BACKLOG) return durable();
        wanting.add(source);
        rounds.poke();
      },
      flush: () => durable().then(() => (givenUp ? received : storedUpTo)),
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
