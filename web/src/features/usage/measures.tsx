'use client';

import clsx from 'clsx';
import { type ReactNode, useEffect } from 'react';
import type { DocumentInput } from 'urql';
import { type FragmentOf, graphql } from '@/client/graphql';
import { refetch } from '@/client/refetch';
import { formatBytes, formatDuration, SECOND } from '@/ui/format';

export const UsageFields = graphql(`
  fragment UsageFields on Usage {
    processorMs memoryBytes rowsWritten storedBytes slotsPerHour
    quotas { storageMegabytes slotsPerHour }
  }
`);

export type Usage = FragmentOf<typeof UsageFields>;

export const MEGABYTE = 1024 * 1024;
/** From here on, the workspace's admins are warned. */
const NEARLY_FULL = 0.8;

const whole = (amount: number) => amount.toLocaleString();

function BesideQuota({ used, quota, format }: { used: number; quota?: number; format(amount: number): string }) {
  if (quota === undefined) return format(used);
  const share = used / quota;
  return (
    <>
      <span
        className={clsx(
          share >= NEARLY_FULL && 'font-medium',
          share >= 1 ? 'text-bad' : share >= NEARLY_FULL && 'text-warn',
        )}
      >
        {format(used)}
      </span>
      <span className="text-muted"> of {format(quota)}</span>
    </>
  );
}

/** By the API's name for the order. */
export const MEASURES = {
  PROCESSOR: { label: 'Processor time', show: ({ processorMs }) => formatDuration(processorMs) },
  MEMORY: { label: 'Average memory', show: ({ memoryBytes }) => formatBytes(memoryBytes) },
  ROWS: { label: 'Rows written', show: ({ rowsWritten }) => whole(rowsWritten) },
  STORAGE: {
    label: 'Storage',
    show: ({ storedBytes, quotas }) => (
      <BesideQuota
        used={storedBytes}
        quota={quotas ? quotas.storageMegabytes * MEGABYTE : undefined}
        format={formatBytes}
      />
    ),
  },
  SLOTS: {
    label: 'Slots an hour',
    show: ({ slotsPerHour, quotas }) => <BesideQuota used={slotsPerHour} quota={quotas?.slotsPerHour} format={whole} />,
  },
} satisfies Record<string, { label: string; show(usage: Usage): ReactNode }>;

/** Use has no events, so its query is sent again as often as the servers store it. */
export function useFreshUsage(query: DocumentInput<unknown, never>, everyMs = 5 * SECOND) {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || refetch(query), everyMs);
    return () => clearInterval(timer);
  }, [query, everyMs]);
}
