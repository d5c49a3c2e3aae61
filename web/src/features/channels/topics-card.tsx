import { Layers, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Checkbox, Input } from '@/ui/inputs';
import { Menu, MenuItem } from '@/ui/menu';
import { Card } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { useVersionedSave } from '@/ui/use-versioned-save';
import type { Channel } from './channel-dialog';
import { CHANNEL_TYPES } from './channel-types';

export const TopicFields = graphql(`
  fragment TopicFields on Topic { id name version channels { id name type } }
`);

type Topic = FragmentOf<typeof TopicFields>;

const SaveTopic = graphql(`
  mutation SaveTopic($workspace: String!, $name: String!, $channels: [String!]!, $expectedVersion: Int) {
    saveTopic(workspace: $workspace, name: $name, channels: $channels, expectedVersion: $expectedVersion) { id version }
  }
`);

const DeleteTopic = graphql(`
  mutation DeleteTopic($workspace: String!, $name: String!) { deleteTopic(workspace: $workspace, name: $name) }
`);

interface Props {
  topics: Topic[];
  channels: Channel[];
}

function TopicDialog({ topic, channels, onClose }: Pick<Props, 'channels'> & { topic?: Topic; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [chosen, setChosen] = useState(topic?.channels.map(({ name }) => name) ?? []);
  const versioned = useVersionedSave('topic', topic?.version);

  function save(values: Record<string, string>) {
    const name = topic?.name ?? values.name?.trim() ?? '';
    const remaining = chosen.filter((one) => channels.some((channel) => channel.name === one));
    return versioned(
      async (expectedVersion) =>
        (await mutate(SaveTopic, { workspace, name, channels: remaining, expectedVersion })).saveTopic,
    );
  }

  return (
    <FormDialog
      title={topic ? `Edit ${topic.name}` : 'Add a topic'}
      action={topic ? 'Save' : 'Add topic'}
      onClose={onClose}
      onSubmit={save}
    >
      {!topic && (
        <Field name="name" label="Name">
          <Input required placeholder="data-team" autoComplete="off" />
        </Field>
      )}
      <Field name="channels" label="Channels" hint="Each still takes only the outcomes that it is set to.">
        <fieldset
          aria-label="Channels"
          className="flex max-h-64 flex-col gap-2.5 overflow-y-auto rounded-md border p-3"
        >
          {channels.map(({ name, type }) => (
            <div key={name} className="flex items-center justify-between gap-3">
              <Checkbox
                label={name}
                checked={chosen.includes(name)}
                onChange={(on) => setChosen(on ? [...chosen, name] : chosen.filter((other) => other !== name))}
              />
              <span className="shrink-0 text-muted text-xs">{CHANNEL_TYPES[type].label}</span>
            </div>
          ))}
        </fieldset>
      </Field>
    </FormDialog>
  );
}

export function TopicsCard({ topics, channels }: Props) {
  const { workspace, lacks } = useWorkspace();
  const [editing, setEditing] = useState<{ topic?: Topic }>();
  const [deleting, setDeleting] = useState<string>();
  const disabledReason = lacks('edit');

  return (
    <Card
      flush
      title="Topics"
      description="A topic lets one action reach several channels."
      action={
        <Button
          icon={Plus}
          disabledReason={disabledReason ?? (channels.length === 0 && 'Add a channel first.')}
          onClick={() => setEditing({})}
        >
          Add topic
        </Button>
      }
    >
      {topics.length === 0 ? (
        <EmptyState icon={Layers} title="No topics yet">
          Gather a team's channels under one name, and its rules need only that.
        </EmptyState>
      ) : (
        <ul className="divide-y">
          {topics.map((topic) => (
            <li key={topic.id} className="flex items-center gap-3 px-4 py-2.5">
              <Layers className="text-muted" />
              <div className="flex min-w-0 grow flex-wrap items-center gap-1.5">
                <p className="mr-2 truncate font-medium">{topic.name}</p>
                {topic.channels.map(({ name, type }) => (
                  <Badge key={name} icon={CHANNEL_TYPES[type].icon}>
                    {name}
                  </Badge>
                ))}
              </div>
              <Menu label={`More for ${topic.name}`}>
                <MenuItem icon={Pencil} disabledReason={disabledReason} onSelect={() => setEditing({ topic })}>
                  Edit
                </MenuItem>
                <MenuItem danger icon={Trash2} disabledReason={disabledReason} onSelect={() => setDeleting(topic.name)}>
                  Delete
                </MenuItem>
              </Menu>
            </li>
          ))}
        </ul>
      )}
      {editing && <TopicDialog {...editing} channels={channels} onClose={() => setEditing(undefined)} />}
      {deleting && (
        <FormDialog
          danger
          title={`Delete ${deleting}?`}
          description="Its channels stay."
          action="Delete"
          onClose={() => setDeleting(undefined)}
          onSubmit={() => mutate(DeleteTopic, { workspace, name: deleting })}
        />
      )}
    </Card>
  );
}
