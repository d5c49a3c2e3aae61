'use client';

import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { LinkButton } from '@/ui/button';
import { SECOND } from '@/ui/format';
import { Callout } from '@/ui/states';
import { MEGABYTE, useFreshUsage } from './measures';

const Storage = graphql(`
  query Storage($workspace: String!) {
    workspace(slug: $workspace) { usage(period: MINUTE) { storedBytes overflowed quotas { storageMegabytes } } }
  }
`);

/** On every page, since a full workspace's schedules leave no runs, and one on hold raises no alerts. */
export function StorageBanner() {
  const { workspace, href } = useWorkspace();
  const usage = useQuery({ query: Storage, variables: { workspace } })[0].data?.workspace.usage;
  const isFull = usage?.quotas && usage.storedBytes >= usage.quotas.storageMegabytes * MEGABYTE;
  useFreshUsage(Storage, (isFull ? 5 : 60) * SECOND);
  if (!isFull) return null;
  const link = (
    <LinkButton size="small" href={href('/settings', { tab: 'workspace' })}>
      Make room
    </LinkButton>
  );
  return (
    <div className="shrink-0 border-b p-2">
      <Callout tone="bad" action={link}>
        {usage.overflowed
          ? 'Storage is far over its quota, so runs, schedules and alerts are on hold.'
          : 'Storage is full, so new runs and uploads are refused.'}
      </Callout>
    </div>
  );
}
