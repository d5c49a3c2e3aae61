import clsx from 'clsx';
import { CircleDashed } from 'lucide-react';
import { describeRun, lookOf } from '@/features/runs/run-summary';
import { Elapsed, Time } from '@/ui/time';
import { HISTORY } from './tile';
import type { Tile } from './use-board';

const NEVER_RAN = { label: 'No runs yet', tone: 'neutral', icon: CircleDashed } as const;

function When({ current }: Pick<Tile, 'current'>) {
  if (!current) return null;
  if (current.endedAt) return <Time at={current.endedAt} relative />;
  return (
    <>
      for <Elapsed from={current.startedAt ?? current.createdAt} to={null} />
    </>
  );
}

function History({ runs }: { runs: Tile['recentRuns'] }) {
  const ages = Array.from({ length: HISTORY }, (_, place) => HISTORY - 1 - place);
  return (
    <div aria-hidden className="flex h-[1.6em] items-end gap-[0.18em]">
      {ages.map((age) => {
        const run = runs[age];
        const tone = run && lookOf(run).tone;
        return (
          <span
            key={age}
            title={run && describeRun(run)}
            data-tone={tone}
            className={clsx('grow rounded-[0.15em]', run ? 'swatch' : 'bg-ink/6', tone === 'bad' ? 'h-full' : 'h-3/5')}
          />
        );
      })}
    </div>
  );
}

/** Sized in `em`, so that it grows with the screen. */
export function JobTile({ tile }: { tile: Tile }) {
  const { name, paused, nextFireAt, current, failingRun, blocked, recentRuns } = tile;
  const { label, tone, icon: Icon } = current ? lookOf(current) : NEVER_RAN;
  const alarm = failingRun ? 'bad' : blocked ? 'warn' : undefined;
  return (
    <li
      aria-label={name}
      data-tone={alarm}
      className={clsx(
        'flex min-w-0 flex-col gap-[0.7em] rounded-[0.8em] border p-[1.1em] transition-colors duration-500',
        alarm ? 'border-mark/60 bg-mark/10' : 'bg-surface',
      )}
    >
      <h2 className="line-clamp-2 font-semibold text-[1.25em] leading-tight tracking-tight wrap-anywhere">{name}</h2>
      <p className="flex flex-wrap items-center gap-x-[0.6em]">
        <span data-tone={tone} className="flex items-center gap-[0.4em] font-medium text-[1.1em] text-tone">
          <Icon
            className={clsx('size-[1.2em]! stroke-2!', current?.state === 'RUNNING' && 'motion-safe:animate-spin')}
          />
          {label}
        </span>
        <span className="text-muted">
          <When current={current} />
        </span>
      </p>
      <div className="mt-auto pt-[0.3em]">
        <History runs={recentRuns} />
      </div>
      <p className="flex min-h-[1.4em] justify-between gap-[1em] text-[0.85em] text-muted">
        <span className="font-medium text-tone">
          {failingRun && (failingRun.id !== current?.id || failingRun.state !== 'FAILED') && (
            <>Failed {failingRun.state === 'FAILED' && <Time at={failingRun.endedAt} relative />}</>
          )}
        </span>
        <span>
          {paused && 'Paused'}
          {!paused && nextFireAt && (
            <>
              Next <Time at={nextFireAt} relative />
            </>
          )}
        </span>
      </p>
    </li>
  );
}
