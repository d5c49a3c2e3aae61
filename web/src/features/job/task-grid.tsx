// biome-ignore-all lint/a11y: a virtualised table is made of divs with roles. The keyboard opens a run from its column's head.
'use client';

import { FlaskConical } from 'lucide-react';
import Link from 'next/link';
import { useRouter } from 'next/navigation';
import { useLayoutEffect } from 'react';
import { useWorkspace } from '@/client/workspace';
import { describeRun, durationOf, lookOf, type RunSummary } from '@/features/runs/run-summary';
import { formatDuration, formatInstant } from '@/ui/format';
import { STATES, type TaskState } from '@/ui/state-badge';
import { useRows } from '@/ui/use-rows';

const CELL = 20;
const HEAD = 104;
const NAME = 'sticky left-0 z-10 w-32 shrink-0 truncate bg-surface pr-3 pl-4 md:w-44 md:pl-5';

export interface GridRow {
  task: string;
  /** By run id. A run whose version lacks the task has none. */
  states: Map<string, TaskState | null>;
}

export function Square({ state }: { state: TaskState }) {
  const { tone, icon: Icon } = STATES[state];
  if (state === 'SUCCESS') return <span data-tone={tone} className="swatch block size-4 rounded-sm" />;
  const look = state === 'PENDING' ? 'text-edge' : tone === 'neutral' ? 'bg-mark/25 text-tone' : 'bg-mark text-on-fill';
  return (
    <span data-tone={tone} className={`grid size-4 place-items-center rounded-sm ${look}`}>
      <Icon className="size-3 stroke-[2.5]" />
    </span>
  );
}

interface TaskGridProps {
  /** Oldest first. */
  runs: RunSummary[];
  rows: GridRow[];
  loadMore?(): void;
}

export function TaskGrid({ runs, rows, loadMore }: TaskGridProps) {
  const { href } = useWorkspace();
  const router = useRouter();
  const { scroller, items, extent } = useRows(rows.length, CELL, loadMore);
  useLayoutEffect(() => void scroller.current?.scrollTo({ left: scroller.current.scrollWidth }), [scroller]);
  const longest = Math.max(1, ...runs.map((run) => durationOf(run) ?? 0));

  return (
    <div
      ref={scroller}
      role="table"
      aria-label="Tasks by runs"
      tabIndex={0}
      className="min-h-40 overflow-auto -outline-offset-2 [overflow-anchor:none] max-md:max-h-[70dvh]"
    >
      <div
        role="row"
        style={{ height: HEAD }}
        className="sticky top-0 z-20 flex w-max min-w-full border-b bg-surface pr-4 text-muted text-xs"
      >
        <div role="columnheader" className={`${NAME} flex flex-col justify-between pt-7 pb-1.5 text-right`}>
          <span>{formatDuration(longest)}</span>
          <span className="text-left">Task</span>
        </div>
        {runs.map((run, i) => (
          <div role="columnheader" key={run.id} style={{ width: CELL }} className="relative flex shrink-0 pt-8">
            {i % 10 === 0 && (i === 0 || i < runs.length - 4) && (
              <span aria-hidden className="absolute top-2 left-0.75 whitespace-nowrap border-l pl-1">
                {formatInstant(run.createdAt, 'day')}, {formatInstant(run.createdAt, 'clock')}
              </span>
            )}
            <Link
              href={href('/run', { id: run.id })}
              prefetch={false}
              title={describeRun(run)}
              aria-label={describeRun(run)}
              className="flex grow flex-col items-center justify-end gap-0.5 pb-1.5 hover:bg-hover"
            >
              {run.trigger === 'TEST' && <FlaskConical className="size-3! shrink-0" />}
              <span
                data-tone={lookOf(run).tone}
                className="swatch min-h-1 w-2.5 rounded-xs"
                style={{ height: `${(100 * (durationOf(run) ?? 0)) / longest}%` }}
              />
            </Link>
          </div>
        ))}
      </div>
      <div role="rowgroup" className="my-2 w-max min-w-full" style={extent}>
        {items.map(({ index }) => {
          const row = rows[index];
          if (!row) return null;
          return (
            <div role="row" key={row.task} style={{ height: CELL }} className="group flex hover:bg-hover">
              <div role="rowheader" title={row.task} className={`${NAME} group-hover:bg-hover`}>
                {row.task}
              </div>
              {runs.map(({ id }) => {
                const state = row.states.get(id);
                return (
                  <div
                    role="cell"
                    key={id}
                    title={state ? STATES[state].label : 'Not in that version'}
                    style={{ width: CELL }}
                    onClick={() => router.push(href('/run', { id, task: state && row.task }))}
                    className="grid shrink-0 cursor-pointer place-items-center hover:scale-125"
                  >
                    {state && <Square state={state} />}
                  </div>
                );
              })}
            </div>
          );
        })}
      </div>
    </div>
  );
}
