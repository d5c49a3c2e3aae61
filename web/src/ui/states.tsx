'use client';

import clsx from 'clsx';
import { AlertCircle, AlertTriangle, CircleCheck, Info, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { messageOf } from '@/client/errors';
import { type Reading, refetchFailed } from '@/client/refetch';
import type { Tone } from './badge';
import { Button } from './button';

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What to do next. */
  children?: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div className="m-auto flex max-w-md flex-col items-center px-6 py-12 text-center">
      <span className="mb-3 grid size-10 place-items-center rounded-xl border bg-sunken text-muted">
        <Icon className="size-5" />
      </span>
      <p className="font-medium text-base">{title}</p>
      {children && <p className="mt-1 text-balance text-muted wrap-anywhere">{children}</p>}
      {action && <div className="mt-4 flex flex-wrap justify-center gap-2">{action}</div>}
    </div>
  );
}

export function ErrorState({ error, retry }: { error: unknown; retry?(): void }) {
  return (
    <div role="alert" className="flex grow">
      <EmptyState
        icon={AlertCircle}
        title="This could not be loaded"
        action={retry && <Button onClick={retry}>Try again</Button>}
      >
        {messageOf(error)}
      </EmptyState>
    </div>
  );
}

export function LoadingState() {
  return (
    <div role="status" aria-label="Loading" className="flex flex-col gap-5 p-5 motion-safe:animate-pulse">
      {['w-2/5', 'w-3/5', 'w-1/2', 'w-1/3'].map((width) => (
        <div key={width} className={clsx('h-3 rounded-full bg-hover', width)} />
      ))}
    </div>
  );
}

/** Shows a reading's loading and error states, and then its data. */
export function Loaded<Data>({ reading, children }: { reading: Reading<Data>; children(data: Data): ReactNode }) {
  if (reading.error) return <ErrorState error={reading.error} retry={refetchFailed} />;
  return reading.data ? children(reading.data) : <LoadingState />;
}

const CALLOUT_ICONS: Partial<Record<Tone, LucideIcon>> = { bad: AlertCircle, warn: AlertTriangle, good: CircleCheck };

interface CalloutProps {
  tone?: Tone;
  icon?: LucideIcon;
  action?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Callout({ tone = 'neutral', icon, action, className, children }: CalloutProps) {
  const Icon = icon ?? CALLOUT_ICONS[tone] ?? Info;
  return (
    <div
      data-tone={tone}
      role={tone === 'bad' ? 'alert' : undefined}
      className={clsx(
        'flex flex-wrap items-center gap-x-3 gap-y-2 rounded-lg border border-mark/30 bg-mark/8 px-3 py-2',
        className,
      )}
    >
      <div className="flex min-w-0 grow basis-56 gap-2">
        <Icon className="mt-0.5 text-tone" />
        <div className="min-w-0 whitespace-pre-line wrap-anywhere">{children}</div>
      </div>
      {action}
    </div>
  );
}
