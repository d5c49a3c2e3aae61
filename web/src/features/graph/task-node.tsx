import clsx from 'clsx';
import { Hand } from 'lucide-react';
import { memo } from 'react';
import { STATES, StateIcon, type TaskState } from '@/ui/state-badge';
import { Elapsed } from '@/ui/time';
import { iconOfKind } from './kind-icons';
import { NODE, type Point, type Shape } from './layout';

export interface GraphTask extends Shape {
  kind: string;
  block: string | null;
  /** Left out where a definition is drawn, rather than a run. */
  state?: TaskState;
  startedAt?: string | null;
  endedAt?: string | null;
}

/** How a task can hold its run for a person, if it can. */
export function holdOf({ kind, block }: Pick<GraphTask, 'kind' | 'block'>) {
  if (kind.toLowerCase() === 'gate') return 'Gate';
  return block && `Blocks on ${/success/i.test(block) ? 'success' : 'failure'}`;
}

interface TaskNodeProps {
  task: GraphTask;
  corner: Point;
  selected: boolean;
  /** The graph is one stop for Tab, and the arrow keys move within it. */
  tabStop: boolean;
  onSelect(name: string): void;
}

export const TaskNode = memo(function TaskNode({ task, corner, selected, tabStop, onSelect }: TaskNodeProps) {
  const { name, state, startedAt, endedAt = null } = task;
  const kind = task.kind.toLowerCase();
  const look = state && STATES[state];
  const loud = look && !['neutral', 'good'].includes(look.tone);
  const hold = holdOf(task);
  const KindIcon = iconOfKind(kind);

  return (
    <button
      type="button"
      aria-label={[name, look?.label ?? kind, hold].filter(Boolean).join(', ')}
      aria-pressed={selected}
      tabIndex={tabStop ? 0 : -1}
      title={name}
      data-tone={look?.tone ?? 'neutral'}
      onClick={() => onSelect(name)}
      style={{ left: corner.x, top: corner.y, ...NODE }}
      className={clsx(
        'absolute flex scroll-m-8 items-center gap-2.5 border px-3 text-left shadow-xs outline-offset-3',
        kind === 'gate' ? 'rounded-full' : 'rounded-lg',
        loud ? 'border-mark/70 bg-[color-mix(in_srgb,var(--mark)_8%,var(--color-raised))]' : 'border-edge bg-raised',
        (state === 'SKIPPED' || state === 'UPSTREAM_FAILED' || state === 'PENDING') && 'border-dashed',
        selected ? 'ring-2 ring-accent ring-offset-2 ring-offset-sunken' : 'hover:border-muted',
      )}
    >
      {state ? <StateIcon state={state} /> : <KindIcon className="text-muted" />}
      <span className="min-w-0 grow">
        <span className="block truncate font-medium leading-4.5">{name}</span>
        <span className="flex justify-between gap-1.5 whitespace-nowrap text-muted text-xs">
          <span className="text-tone">{look?.label ?? kind}</span>
          {startedAt && (
            <span className="truncate">
              <Elapsed from={startedAt} to={endedAt} />
            </span>
          )}
        </span>
      </span>
      {hold && (
        <span className="absolute -top-2.5 right-3 flex h-4 items-center gap-1 rounded-full border border-edge bg-raised px-1.5 font-medium text-[10px] text-muted">
          <Hand className="size-2.5" />
          {hold}
        </span>
      )}
    </button>
  );
});
