'use client';

import clsx from 'clsx';
import { CircleCheck, CircleDashed, CirclePause, CircleX, Hand, Link2Off, MonitorDot, WifiOff } from 'lucide-react';
import { useEffect } from 'react';
import { connection } from '@/client/socket';
import { useUrlState } from '@/client/use-url-state';
import { ConnectionState } from '@/features/shell/connection-state';
import { count, formatInstant } from '@/ui/format';
import { EmptyState, ErrorState, LoadingState } from '@/ui/states';
import { useNow } from '@/ui/time';
import { JobTile } from './job-tile';
import { type Tile, useBoard } from './use-board';

function summaryOf(tiles: Tile[], lost: boolean) {
  const failing = tiles.filter(({ failingRun }) => failingRun).length;
  const blocked = tiles.filter((tile) => tile.blocked && !tile.failingRun).length;
  const held = blocked > 0 ? [`${count(blocked, 'job')} blocked`] : [];
  if (lost) return { tone: 'warn', Icon: WifiOff, text: 'Out of date' };
  if (failing > 0)
    return { tone: 'bad', Icon: CircleX, text: [`${count(failing, 'job')} failing`, ...held].join(', ') };
  if (blocked > 0) return { tone: 'warn', Icon: Hand, text: held.join() };
  if (!tiles.some(({ current }) => current)) return { tone: 'neutral', Icon: CircleDashed, text: 'No runs yet' };
  return { tone: 'good', Icon: CircleCheck, text: 'Nothing is failing' };
}

/** Few jobs get large tiles. The sizes are for a 16:9 screen, and never go below what a phone can read. */
const sizeFor = (jobs: number) => `max(13px, ${jobs <= 6 ? 1.45 : jobs <= 12 ? 1.15 : jobs <= 20 ? 0.92 : 0.74}vw)`;

function Wall({ name, tiles }: { name: string; tiles: Tile[] }) {
  const lost = connection.useValue() === 'lost';
  const { tone, Icon, text } = summaryOf(tiles, lost);
  const clock = useNow((now) => formatInstant(now, 'clock'));
  return (
    <div className="flex grow flex-col gap-[1.4em] p-[1.6em] text-[max(13px,1.1vw)] leading-snug">
      <header className="flex flex-wrap items-center gap-x-[1.4em] gap-y-[0.7em]">
        <h1 className="min-w-0 font-semibold text-[2em] tracking-tight wrap-anywhere">{name}</h1>
        <p
          role="status"
          aria-label="Summary"
          data-tone={tone}
          className="flex items-center gap-[0.45em] rounded-full bg-mark/12 px-[0.8em] py-[0.3em] font-medium text-[1.25em] text-tone"
        >
          <Icon className="size-[1.15em]! stroke-2!" />
          {text}
        </p>
        <div className="ml-auto flex items-center gap-[0.6em]">
          <ConnectionState className="text-[0.85em]!" />
          <span className="font-medium text-[1.6em] text-muted max-md:hidden">{clock}</span>
        </div>
      </header>
      {tiles.length === 0 ? (
        <EmptyState icon={MonitorDot} title="No jobs on this board">
          They appear here once they exist and have one of its names or tags.
        </EmptyState>
      ) : (
        <ul
          style={{ fontSize: sizeFor(tiles.length) }}
          className={clsx(
            'grid grid-cols-[repeat(auto-fill,minmax(min(18.5em,100%),1fr))] gap-[1em]',
            lost && 'grayscale',
          )}
        >
          {tiles.map((tile) => (
            <JobTile key={tile.id} tile={tile} />
          ))}
        </ul>
      )}
    </div>
  );
}

function Content() {
  const { name, tiles, error, suspended, closed } = useBoard();
  useEffect(() => {
    if (name) document.title = name;
  }, [name]);
  if (name && tiles && !closed) return <Wall name={name} tiles={tiles} />;
  return (
    <>
      <h1 className="sr-only">Status board</h1>
      {suspended && (
        <EmptyState icon={CirclePause} title="This workspace is suspended">
          Its jobs do not run. The board comes back by itself once it is resumed.
        </EmptyState>
      )}
      {closed && !suspended && (
        <EmptyState icon={Link2Off} title="This link does not work">
          It was revoked or replaced, or is not whole. Ask an admin of the workspace for the present one.
        </EmptyState>
      )}
      {!closed && (error ? <ErrorState error={error} /> : <LoadingState />)}
    </>
  );
}

export function BoardPage() {
  const [{ theme }] = useUrlState({ theme: '' });
  useEffect(() => {
    if (theme) document.documentElement.dataset.theme = theme;
  }, [theme]);
  // Another board's link differs only after the #, so the browser would not load it.
  useEffect(() => {
    const reload = () => location.reload();
    addEventListener('hashchange', reload);
    return () => removeEventListener('hashchange', reload);
  }, []);
  return (
    <main className="flex min-h-dvh flex-col">
      <Content />
    </main>
  );
}
