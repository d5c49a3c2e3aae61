'use client';

import { type ReactNode, useState } from 'react';
import { graphql, type VariablesOf } from '@/client/graphql';
import { cursorOf } from '@/client/refetch';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { MediumIcon } from '@/features/channels/channel-types';
import { LoadingState } from '@/ui/states';
import { type Column, Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { eventOf, gistOf, type NotificationRecord, RecordFields, RecordStatus } from './record';
import { RecordDialog } from './record-dialog';
import { SendAgain } from './send-again';
import { useRecorded } from './use-recorded';

export const Records = graphql(
  `
  query Records(
    $workspace: String!, $first: Int! = 50, $after: String, $search: String, $statuses: [NotificationStatus!]
    $types: [NotificationType!], $job: String, $rule: String, $destination: String, $run: ID, $incident: ID, $from: DateTime
  ) {
    workspace(slug: $workspace) {
      eventCursor
      notifications(
        first: $first, after: $after, search: $search, statuses: $statuses, types: $types, job: $job, rule: $rule
        destination: $destination, run: $run, incident: $incident, from: $from
      ) {
        nodes { ...RecordFields }
        pageInfo { endCursor hasNextPage }
      }
    }
  }
`,
  [RecordFields],
);

export type RecordFilter = Omit<VariablesOf<typeof Records>, 'workspace' | 'first' | 'after'>;

const Below = ({ children }: { children: ReactNode }) => (
  <span className="block truncate text-muted text-xs">{children}</span>
);

function Why({ record: { id, status, reason, message } }: { record: NotificationRecord }) {
  const { title, more } = gistOf(message, useWorkspace().workspace);
  if (!reason)
    return (
      <>
        <span className="block truncate">{title}</span>
        <Below>{more}</Below>
      </>
    );
  return (
    <div className="flex items-center justify-between gap-3">
      <span className="line-clamp-2 whitespace-normal wrap-anywhere" title={reason}>
        {reason}
      </span>
      {status === 'FAILED' && <SendAgain ids={[id]} size="small" label="Send again" />}
    </div>
  );
}

const COLUMNS: Column<NotificationRecord>[] = [
  {
    header: 'Job',
    width: '5fr',
    cell: (record) => (
      <>
        <span className="block truncate font-medium">{record.jobName}</span>
        <Below>
          {eventOf(record)}
          <span className="lg:hidden"> · {record.destination}</span>
        </Below>
      </>
    ),
  },
  {
    header: 'Destination',
    width: '5fr',
    wideOnly: true,
    cell: (record) => (
      <div className="flex items-center gap-2.5">
        <MediumIcon medium={record.medium} />
        <div className="min-w-0">
          <span className="block truncate">{record.destination}</span>
          <Below>
            {record.ruleName} · {record.actionName}
          </Below>
        </div>
      </div>
    ),
  },
  {
    header: 'Status',
    width: '120px',
    cell: (record) => (
      <>
        <RecordStatus record={record} />
        <span className="block text-muted text-xs lg:hidden">
          <Time at={record.createdAt} />
        </span>
      </>
    ),
  },
  {
    header: 'Reason or message',
    width: '8fr',
    wideOnly: true,
    cell: (record) => <Why record={record} />,
  },
  {
    header: 'Tries',
    width: '40px',
    wideOnly: true,
    align: 'end',
    cell: (record) => record.deliveryAttempts || <span className="text-muted">–</span>,
  },
  { header: 'Time', width: '120px', wideOnly: true, align: 'end', cell: (record) => <Time at={record.createdAt} /> },
];

/** A live table of records. The one that is open is in the address, as `record`. */
export function RecordList({ filter, empty }: { filter: RecordFilter; empty: ReactNode }) {
  const { workspace } = useWorkspace();
  const [url, change] = useUrlState({ record: '' });
  const [ticked, setTicked] = useState<string[]>([]);
  const list = usePages(Records, { workspace, ...filter }, (data) => data.workspace.notifications);
  const cursor = cursorOf(list);
  // A search goes back a stretch of records to a page, and is not repeated for every new one.
  const searchesBack = !!filter.search && list.pageCount > 1;
  useRecorded(searchesBack ? undefined : list);
  const unfinished = list.data?.workspace.notifications.pageInfo.hasNextPage && (list.fetching || list.loadMore);
  const keys = ticked.filter((id) => list.rows?.some((row) => row.id === id));
  const onlyFailed = filter.statuses?.join() === 'FAILED';

  return (
    <>
      <Table
        label="Notification records"
        list={list}
        columns={COLUMNS}
        rowHeight={56}
        rowKey={(record) => record.id}
        onOpen={(record) => change({ record: record.id })}
        selection={
          onlyFailed ? { keys, onChange: setTicked, actions: <SendAgain ids={keys} variant="primary" /> } : undefined
        }
        empty={unfinished ? <LoadingState /> : empty}
      />
      {url.record && (
        <RecordDialog key={url.record} id={url.record} changes={cursor} onClose={() => change({ record: '' })} />
      )}
    </>
  );
}
