'use client';

import {
  CircleCheck,
  CircleStop,
  CircleX,
  Hourglass,
  type LucideIcon,
  Pencil,
  Plus,
  Trash2,
  WifiOff,
} from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql, type ResultOf } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Badge, type Tone } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { count, inWords } from '@/ui/format';
import { Input, Select } from '@/ui/inputs';
import { Menu, MenuItem } from '@/ui/menu';
import { Card, PageBody } from '@/ui/page';
import { Callout, Loaded } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { useVersionedSave } from '@/ui/use-versioned-save';
import { ACTIONS, Copyable } from './parts';
import { useQueueChanges } from './use-queue-changes';

const Queues = graphql(`
  query Queues($workspace: String!) {
    workspace(slug: $workspace) {
      eventCursor
      queues { name servedBy limit version running waiting workers missingWorker command }
      workers { id name state queues slots running seenAt }
    }
  }
`);
const Save = graphql(`
  mutation SaveQueue($workspace: String!, $name: String!, $limit: Int, $servedBy: ServedBy, $expectedVersion: Int) {
    saveQueue(workspace: $workspace, name: $name, limit: $limit, servedBy: $servedBy, expectedVersion: $expectedVersion) { name version }
  }
`);
const Delete = graphql(`
  mutation DeleteQueue($workspace: String!, $name: String!) { deleteQueue(workspace: $workspace, name: $name) }
`);

type Found = ResultOf<typeof Queues>['workspace'];
type Queue = Pick<Found['queues'][number], 'name' | 'servedBy' | 'limit'> & { version?: number };

const NEW_QUEUE: Queue = { name: '', servedBy: 'OUTSIDE', limit: null };
const SERVERS = [
  { value: 'BUILT_IN', label: 'Built-in worker' },
  { value: 'OUTSIDE', label: 'Outside workers' },
] as const;
const LOOKS: Record<Found['workers'][number]['state'], { tone: Tone; icon: LucideIcon }> = {
  ONLINE: { tone: 'good', icon: CircleCheck },
  DRAINING: { tone: 'busy', icon: Hourglass },
  SILENT: { tone: 'warn', icon: WifiOff },
  LOST: { tone: 'bad', icon: CircleX },
  STOPPED: { tone: 'neutral', icon: CircleStop },
};

function QueueDialog({ queue, onClose }: { queue: Queue; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [servedBy, setServedBy] = useState(queue.servedBy);
  const versioned = useVersionedSave('queue', queue.version);
  return (
    <FormDialog
      title={queue.name ? `Queue “${queue.name}”` : 'New queue'}
      action="Save queue"
      onClose={onClose}
      onSubmit={({ name = queue.name, limit }) =>
        versioned(async (expectedVersion) => {
          const settings = { servedBy, limit: limit ? Number(limit) : null };
          return (await mutate(Save, { workspace, name: name.trim(), ...settings, expectedVersion })).saveQueue;
        })
      }
    >
      {!queue.name && (
        <Field name="name" label="Name">
          <Input required autoComplete="off" placeholder="warehouse" />
        </Field>
      )}
      <Field name="servedBy" label="Served by">
        <Select options={SERVERS} value={servedBy} onChange={(value) => setServedBy(value)} />
      </Field>
      <Field name="limit" label="Limit" hint="The most tasks that run at once. Leave it empty for no limit.">
        <Input type="number" min={1} defaultValue={queue.limit ?? ''} />
      </Field>
    </FormDialog>
  );
}

function QueuesCard({ queues }: Pick<Found, 'queues'>) {
  const { workspace, lacks } = useWorkspace();
  const disabledReason = lacks('manage');
  const [editing, setEditing] = useState<Queue>();
  return (
    <Card
      flush
      title="Queues"
      description="A task goes to “default” unless it names another."
      action={
        <Button icon={Plus} disabledReason={disabledReason} onClick={() => setEditing(NEW_QUEUE)}>
          New queue
        </Button>
      }
    >
      <Table
        label="Queues"
        list={{ rows: queues }}
        rowKey={({ name }) => name}
        empty={null}
        columns={[
          { header: 'Name', width: '2fr', cell: ({ name }) => <span className="font-medium">{name}</span> },
          {
            header: 'Served by',
            width: '2fr',
            wideOnly: true,
            cell: ({ servedBy, workers }) =>
              servedBy === 'BUILT_IN' ? 'Built-in worker' : count(workers, 'outside worker'),
          },
          { header: 'Running', cell: ({ running, limit }) => (limit === null ? running : `${running} of ${limit}`) },
          { header: 'Waiting', cell: ({ waiting }) => waiting },
          {
            ...ACTIONS,
            cell: (queue) => (
              <Menu label={`Actions for ${queue.name}`}>
                <MenuItem icon={Pencil} disabledReason={disabledReason} onSelect={() => setEditing(queue)}>
                  Edit
                </MenuItem>
                <MenuItem
                  icon={Trash2}
                  danger
                  disabledReason={disabledReason}
                  onSelect={() => mutate(Delete, { workspace, name: queue.name })}
                >
                  Forget its settings
                </MenuItem>
              </Menu>
            ),
          },
        ]}
      />
      {editing && <QueueDialog queue={editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

const WorkersCard = ({ workers, queues }: Found) => (
  <Card flush title="Outside workers" description="They run tasks on your own machines, and only connect outward.">
    <Table
      label="Workers"
      list={{ rows: workers }}
      rowKey={({ id }) => id}
      columns={[
        { header: 'Name', width: '2fr', cell: ({ name }) => <span className="font-medium">{name}</span> },
        { header: 'State', width: '88px', cell: ({ state }) => <Badge {...LOOKS[state]}>{inWords(state)}</Badge> },
        { header: 'Queues', width: '2fr', wideOnly: true, cell: ({ queues }) => queues.join(', ') },
        { header: 'Running', cell: ({ running, slots }) => `${running} of ${slots}` },
        {
          header: 'Last heard',
          wideOnly: true,
          cell: ({ state, seenAt }) =>
            state === 'ONLINE' || state === 'DRAINING' ? 'just now' : <Time at={seenAt} relative />,
        },
      ]}
      empty={
        <div className="flex flex-col gap-2 p-4">
          <p>There are none yet. Create a token with the worker role, then run this where your tasks should run:</p>
          <Copyable text={queues[0]?.command ?? ''} />
        </div>
      }
    />
  </Card>
);

export function QueuesTab() {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Queues, variables: { workspace } });
  useQueueChanges(reading);
  return (
    <Loaded reading={reading}>
      {({ workspace: found }) => (
        <PageBody>
          {found.queues
            .filter(({ missingWorker }) => missingWorker)
            .map(({ name, command }) => (
              <Callout key={name} tone="warn">
                <p className="mb-2">Tasks in “{name}” are waiting for a worker. Start one:</p>
                <Copyable text={command} />
              </Callout>
            ))}
          <QueuesCard queues={found.queues} />
          <WorkersCard {...found} />
        </PageBody>
      )}
    </Loaded>
  );
}
