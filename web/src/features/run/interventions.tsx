import { Hand } from 'lucide-react';
import Link from 'next/link';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { EmptyState } from '@/ui/states';
import { Time } from '@/ui/time';
import { CONTROLS, controlOf } from './controls';

export const Intervention = graphql(
  `fragment Intervention on Intervention { at actor action task childRunId childTask reason }`,
);

interface InterventionsProps {
  interventions: FragmentOf<typeof Intervention>[];
  zone: string;
  onSelect(task: string): void;
}

export function Interventions({ interventions, zone, onSelect }: InterventionsProps) {
  const { href } = useWorkspace();
  if (interventions.length === 0)
    return (
      <EmptyState icon={Hand} title="Nobody has intervened">
        Whoever forces, retries, approves or cancels is listed here, with their reason.
      </EmptyState>
    );
  return (
    <ol className="flex flex-col gap-4 p-4 md:px-5">
      {interventions.map(({ at, actor, action, task, childRunId, childTask, reason }) => {
        const type = controlOf(action);
        const { icon: Icon, did } = type ? CONTROLS[type] : { icon: Hand, did: action };
        return (
          <li key={`${at} ${action} ${task} ${childRunId}`} className="flex gap-3">
            <span
              data-tone={type === 'FORCE_SUCCESS' ? 'forced' : 'neutral'}
              className="grid size-6 shrink-0 place-items-center rounded-full bg-mark/15 text-tone"
            >
              <Icon className="size-3.5" />
            </span>
            <div className="min-w-0 pt-0.5 wrap-anywhere">
              <p>
                <span className="font-medium">{actor}</span> {did}{' '}
                {childRunId && (
                  <>
                    <Link className="link" href={href('/run', { id: childRunId })}>
                      {childTask}
                    </Link>{' '}
                    in a child run of{' '}
                  </>
                )}
                {task ? (
                  <button type="button" className="link" onClick={() => onSelect(task)}>
                    {task}
                  </button>
                ) : (
                  'the run'
                )}
              </p>
              {reason && (
                <blockquote className="my-1 whitespace-pre-line border-edge border-l-2 pl-2.5">{reason}</blockquote>
              )}
              <p className="text-muted text-xs">
                <Time at={at} zone={zone} />
              </p>
            </div>
          </li>
        );
      })}
    </ol>
  );
}
