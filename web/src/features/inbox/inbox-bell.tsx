'use client';

import clsx from 'clsx';
import { Bell, Inbox } from 'lucide-react';
import Link from 'next/link';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useRefetchOnEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';
import { gistOf } from '@/features/records/record';
import { Button } from '@/ui/button';
import { Popover } from '@/ui/menu';
import { EmptyState, Loaded } from '@/ui/states';
import { Time } from '@/ui/time';
import { toastError } from '@/ui/toast';

const MyInbox = graphql(`
  query MyInbox($workspace: String!) {
    workspace(slug: $workspace) {
      eventCursor
      unreadCount
      inbox(first: 30) {
        nodes { id createdAt kind destination runId failedTask message unread }
        pageInfo { hasNextPage }
      }
    }
  }
`);

const InboxReceived = graphql(`
  subscription InboxReceived($workspace: String!, $after: String) {
    inboxReceived(workspace: $workspace, after: $after) { cursor }
  }
`);

const MarkRead = graphql(`
  mutation MarkRead($workspace: String!, $ids: [ID!]) { markInboxRead(workspace: $workspace, ids: $ids) }
`);

export function InboxBell() {
  const { workspace, href } = useWorkspace();
  const [open, setOpen] = useState(false);
  const [reading] = useQuery({ query: MyInbox, variables: { workspace } });
  useRefetchOnEvents(InboxReceived, { workspace }, reading, 1000);
  const unread = reading.data?.workspace.unreadCount ?? 0;

  const bell = (
    <Button
      variant="ghost"
      className="relative aspect-square px-0!"
      aria-label={unread ? `Inbox, ${unread} unread` : 'Inbox'}
    >
      <Bell />
      {unread > 0 && (
        <span className="absolute -top-0.5 -right-0.5 min-w-4 rounded-full bg-accent-fill px-1 text-[10px] text-on-fill leading-4">
          {unread > 99 ? '99+' : unread}
        </span>
      )}
    </Button>
  );

  return (
    <Popover label="Inbox" trigger={bell} open={open} onOpenChange={setOpen}>
      <div className="sticky top-0 flex h-11 items-center justify-between border-b bg-raised pr-2 pl-4">
        <h2 className="font-medium">Inbox</h2>
        {unread > 0 && (
          <Button variant="ghost" size="small" onClick={() => mutate(MarkRead, { workspace })}>
            Mark all as read
          </Button>
        )}
      </div>
      <Loaded reading={reading}>
        {({ workspace: { inbox } }) =>
          inbox.nodes.length === 0 ? (
            <EmptyState icon={Inbox} title="Nothing for you">
              When a rule tells you of a job, it shows here.
            </EmptyState>
          ) : (
            <ul className="divide-y">
              {inbox.nodes.map(({ id, kind, runId, failedTask, message, unread, createdAt }) => {
                const { title, more } = gistOf(message, workspace);
                const other = kind === 'UNDELIVERED' ? { status: 'FAILED' } : { record: id };
                return (
                  <li key={id}>
                    <Link
                      href={runId ? href('/run', { id: runId, task: failedTask }) : href('/records', other)}
                      prefetch={false}
                      className="flex gap-2.5 px-4 py-2.5 -outline-offset-2 hover:bg-hover"
                      onClick={() => {
                        setOpen(false);
                        if (unread) mutate(MarkRead, { workspace, ids: [id] }).catch(toastError);
                      }}
                    >
                      <span className={clsx('mt-1.5 size-2 shrink-0 rounded-full', unread && 'bg-accent')}>
                        {unread && <span className="sr-only">Unread:</span>}
                      </span>
                      <span className="min-w-0 grow">
                        <span className={clsx('line-clamp-2 wrap-anywhere', unread && 'font-medium')}>{title}</span>
                        <span className="line-clamp-2 text-muted text-xs wrap-anywhere">{more}</span>
                      </span>
                      <span className="shrink-0 pt-0.5 text-muted text-xs">
                        <Time at={createdAt} relative />
                      </span>
                    </Link>
                  </li>
                );
              })}
              {inbox.pageInfo.hasNextPage && (
                <li>
                  <Link
                    href={href('/records', { destination: inbox.nodes[0]?.destination })}
                    prefetch={false}
                    className="block px-4 py-2.5 text-center text-accent hover:bg-hover"
                    onClick={() => setOpen(false)}
                  >
                    See all
                  </Link>
                </li>
              )}
            </ul>
          )
        }
      </Loaded>
    </Popover>
  );
}
