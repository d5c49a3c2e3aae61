import { useEffect, useEffectEvent, useRef, useState } from 'react';
import { read } from '@/client/client';
import { graphql } from '@/client/graphql';
import { connection } from '@/client/socket';
import { useEvents } from '@/client/use-events';
import { toastError } from '@/ui/toast';
import { type Excerpt, endByte, excerptOf, extended, firstByte, type LogPage } from './excerpt';

const PAGE = 65_536;
/** When following falls further behind than this, it skips to the end. */
const MOST_BEHIND = 16 * PAGE;

const isFarBehind = ({ size, nextOffset }: LogPage) => size - nextOffset > MOST_BEHIND;

const LogQuery = graphql(`
  query Log($workspace: String!, $run: ID!, $task: String!, $attempt: Int!, $offset: Int, $limit: Int!) {
    workspace(slug: $workspace) {
      run(id: $run) {
        id task(name: $task) {
          id log(attempt: $attempt, offset: $offset, limit: $limit) { text offset nextOffset size }
        }
      }
    }
  }
`);

const LogGrowth = graphql(`
  subscription LogGrowth($workspace: String!, $run: ID!, $task: String!, $attempt: Int!, $offset: Int) {
    taskLog(workspace: $workspace, run: $run, task: $task, attempt: $attempt, offset: $offset) {
      text offset nextOffset size
    }
  }
`);

export interface AttemptRef {
  workspace: string;
  run: string;
  task: string;
  attempt: number;
}

async function readPage(attempt: AttemptRef, offset: number | null, limit = PAGE): Promise<LogPage> {
  const log = (await read(LogQuery, { ...attempt, offset, limit })).workspace.run?.task?.log;
  if (!log) throw new Error('This task is no longer kept.');
  return log;
}

interface LogOptions {
  /** The byte to open at; null for the end. */
  openAt: number | null;
  running: boolean;
  following: boolean;
  onBehind(): void;
}

/** An excerpt of one attempt's log, which grows at either end. */
export function useLog(attempt: AttemptRef, { openAt, running, following, onBehind }: LogOptions) {
  const [grown, setGrown] = useState<Excerpt>();
  const busy = useRef(false);
  const [error, setError] = useState<unknown>();
  const add = (page: LogPage) => setGrown((before) => (before ? extended(before, page) : excerptOf(page)));
  const open = () =>
    readPage(attempt, grown ? endByte(grown) : openAt).then((page) => {
      if (grown && following && endByte(grown) >= grown.size - MOST_BEHIND && isFarBehind(page)) onBehind();
      else add(page);
    }, setError);
  // Read again when the attempt ends, since its last lines may have come after the subscription stopped.
  const openNow = useEffectEvent(open);
  const isOffline = connection.useValue() === 'lost';
  useEffect(() => void openNow(), [running, isOffline]);

  useEvents(LogGrowth, {
    variables: attempt,
    cursor: grown && running && following ? String(endByte(grown)) : undefined,
    resume: {
      cursorOf: ({ taskLog }) => String(taskLog.nextOffset),
      variables: (cursor) => ({ offset: Number(cursor) }),
    },
    onEvent: ({ taskLog }) => (isFarBehind(taskLog) ? onBehind() : add(taskLog)),
  });

  function fetch(offset: number, limit: number) {
    if (busy.current) return;
    busy.current = true;
    readPage(attempt, offset, limit)
      .then(add, toastError)
      .finally(() => {
        busy.current = false;
      });
  }

  const from = grown ? firstByte(grown) : 0;
  return {
    opening: { error, retry: open },
    excerpt: grown,
    readEarlier: from > 0 ? () => fetch(Math.max(0, from - PAGE), Math.min(from, PAGE)) : undefined,
    readLater: grown && endByte(grown) < grown.size ? () => fetch(endByte(grown), PAGE) : undefined,
  };
}
