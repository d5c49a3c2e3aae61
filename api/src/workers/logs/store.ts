import type { AttemptRef } from '../../runs/types';
import { createShares } from '../../runtime/meter/shares';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { Mask } from '../../workspaces/secrets/masking';
import type { WithRetries } from '../retries';
import { createLogInserter, type LogRow } from './inserter';
import { logEnd } from './read';
import { leading, trimmer } from './trim';

/** How much of a log is masked in one slice. A task with more than this waiting is paused. */
const PIECE = 128 * 1024;
/** For all text that waits to be stored. A task whose workspace has its share of it is paused too. */
const UNSTORED_BYTES = 8 * 1024 * 1024;
/** For the tails of all logs that are over the limit. */
const TAIL_BYTES = 64 * 1024 * 1024;
const OVERFLOWED = '\n[The rest of this log was dropped, since the workspace is too far over its storage quota.]\n';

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

export type LogStore = ReturnType<typeof createLogStore>;

/** Masks and trims the logs of all attempts, and has them stored. */
export function createLogStore(app: WorkspacesApp, withRetries: WithRetries) {
  const { db } = app.database;
  const { meter } = app;
  const inserter = createLogInserter(app, withRetries);
  const unstoredShares = createShares(UNSTORED_BYTES, meter);
  const tailShares = createShares(TAIL_BYTES, meter);

  function open({ workspaceId, runId, task, attempt }: AttemptRef, { given, resumed }: OpenOptions = {}): LogWriter {
    const key = { workspaceId, runId, task, attempt };
    const unstored = unstoredShares.open(workspaceId);
    const tail = tailShares.open(workspaceId);
    let state: ReturnType<typeof begin> | undefined;
    let incoming = '';
    /** The position of the end of `incoming`. */
    let received = 0;
    let rows: LogRow[] = [];
    let storedUpTo = 0;
    let storing: Promise<void> | undefined;
    let isAwaited = false;
    let stage: 'open' | 'ending' | 'ended' | 'dropped' = 'open';

    const begin = (mask: Mask, { size, consumed }: { size: number; consumed: number }) => ({
      mask,
      stream: mask.stream(),
      trim: trimmer(size, tail.resize),
      read: consumed,
      settled: consumed,
    });

    function nextRows(log: ReturnType<typeof begin>, secrets: Mask): LogRow[] {
      const { mask, stream, trim } = log;
      const from = received - incoming.length;
      const piece = leading(incoming, PIECE);
      incoming = incoming.slice(piece.length);
      const isLast = stage === 'ending' && !incoming;
      if (isLast) stage = 'ended';
      if (log.read < from) trim.lose(from - log.read);
      const masked = stream.push(piece.slice(Math.max(log.read - from, 0))) + (isLast ? stream.end() : '');
      log.read = Math.max(log.read, from + piece.length);
      log.settled = log.read - stream.held();
      const chunks = [...trim.write(mask === secrets ? masked : secrets.mask(masked)), ...(isLast ? trim.end() : [])];
      return chunks.map((chunk) => ({ ...key, ...chunk, consumed: log.settled }));
    }

    async function storePiece() {
      const secrets = await withRetries(() => app.workspaces.secrets(workspaceId), { mayGiveUp: true });
      const stored = !state && resumed && (await withRetries(() => logEnd(db, key), { mayGiveUp: true }));
      await meter.slice(workspaceId);
      if (stage === 'dropped') return;
      state ??= begin(given ?? secrets, stored || { size: 0, consumed: 0 });
      const isCutOff = incoming !== '' && app.suspensions.hasOverflowed(workspaceId);
      const consumed = state.settled;
      rows = isCutOff
        ? state.trim.write(OVERFLOWED).map((chunk) => ({ ...key, ...chunk, consumed }))
        : nextRows(state, secrets);
      if (rows.length > 0) await inserter.insert(workspaceId, rows, isAwaited);
      if (isCutOff) return drop();
      rows = [];
      storedUpTo = state.settled;
      unstored.resize(incoming.length);
    }

    function drop() {
      stage = 'dropped';
      incoming = '';
      rows.length = 0;
      unstored.release();
      tail.release();
    }

    /** Gives up on a log that cannot be stored, since its task cannot end before it. */
    async function storeAll() {
      try {
        do await storePiece();
        while (incoming || stage === 'ending');
      } catch (error) {
        drop();
        const message = `The rest of the log of the task "${task}" in run ${runId} could not be stored, and was dropped.`;
        app.supervisor.tellAdmins({ about: 'storing logs', message, workspaceId, error });
      }
      if (stage === 'ended') tail.release();
      storing = undefined;
      isAwaited = false;
    }

    async function untilStored() {
      if (!storing) return;
      isAwaited = true;
      if (rows.length > 0) inserter.hurry();
      await storing;
    }

    return {
      write(text, from = received) {
        received = from + text.length;
        if (stage === 'dropped') return undefined;
        incoming += text;
        storing ??= storeAll();
        return incoming.length < PIECE && unstored.resize(incoming.length) ? undefined : untilStored();
      },
      flush: () => untilStored().then(() => (stage === 'dropped' ? received : storedUpTo)),
      end() {
        if (stage === 'open') {
          stage = 'ending';
          storing ??= storeAll();
        }
        return untilStored();
      },
      abandon: drop,
    };
  }

  return {
    open,
    async append(attempt: AttemptRef, text: string, isFirst = false) {
      if (app.suspensions.hasOverflowed(attempt.workspaceId)) return;
      const consumed = isFirst ? 0 : (await logEnd(db, attempt)).consumed;
      const writer = open(attempt, { resumed: !isFirst });
      writer.write(text, consumed);
      await writer.end();
    },
  };
}
