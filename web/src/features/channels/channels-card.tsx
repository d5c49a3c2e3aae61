import { CircleCheck, CircleDashed, CircleX, Pencil, Plus, ScrollText, Send, Trash2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Menu, MenuItem, MenuSeparator } from '@/ui/menu';
import { Card } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Time } from '@/ui/time';
import { toast } from '@/ui/toast';
import { type Channel, ChannelDialog, STRATEGIES, TestChannel } from './channel-dialog';
import { CHANNEL_TYPES, MediumIcon } from './channel-types';

const DeleteChannel = graphql(`
  mutation DeleteChannel($workspace: String!, $name: String!) { deleteChannel(workspace: $workspace, name: $name) }
`);

function Health({ channel: { lastError, lastErrorAt, lastSentAt } }: { channel: Channel }) {
  const at = lastErrorAt ?? lastSentAt;
  if (!at) return <Badge icon={CircleDashed}>Not used yet</Badge>;
  return (
    <div className="flex items-start gap-2">
      <Badge tone={lastError ? 'bad' : 'good'} icon={lastError ? CircleX : CircleCheck}>
        {lastError ? 'Failing' : 'Working'}
      </Badge>
      <p className="min-w-0 pt-0.5 text-muted text-xs wrap-anywhere">
        {lastError ? 'Tried' : 'Sent'} <Time at={at} relative />
        {lastError && <span className="text-ink">. {lastError}</span>}
      </p>
    </div>
  );
}

export function ChannelsCard({ channels }: { channels: Channel[] }) {
  const { workspace, lacks, href } = useWorkspace();
  const router = useRouter();
  const [editing, setEditing] = useState<{ channel?: Channel }>();
  const [deleting, setDeleting] = useState<string>();
  const disabledReason = lacks('edit');

  async function test({ name, type, sendOn }: Channel) {
    const { testChannel } = await mutate(TestChannel, {
      workspace,
      input: { name, type, sendOn, config: {}, keepConfig: true },
    });
    if (!testChannel.sent) throw new Error(`The test did not reach ${name}. ${testChannel.reason}`);
    toast(`${name} accepted the test`);
  }

  return (
    <Card
      flush
      title="Channels"
      description="Each is one place that rules can send to."
      action={
        <Button variant="primary" icon={Plus} disabledReason={disabledReason} onClick={() => setEditing({})}>
          Add channel
        </Button>
      }
    >
      {channels.length === 0 ? (
        <EmptyState icon={Send} title="No channels yet">
          Add Slack, PagerDuty, e-mail or a webhook, then aim a rule at it.
        </EmptyState>
      ) : (
        <ul className="divide-y">
          {channels.map((channel) => (
            <li
              key={channel.id}
              className="grid grid-cols-[auto_1fr_auto] items-center gap-x-3 gap-y-1.5 px-4 py-2.5 md:grid-cols-[auto_2fr_3fr_auto]"
            >
              <MediumIcon medium={channel.type} />
              <div className="min-w-0">
                <p className="truncate font-medium">{channel.name}</p>
                <p className="truncate text-muted text-xs">
                  {CHANNEL_TYPES[channel.type].label} ·{' '}
                  {STRATEGIES.find(({ value }) => value === channel.sendOn)?.label}
                </p>
              </div>
              <div className="min-w-0 max-md:order-last max-md:col-span-2 max-md:col-start-2">
                <Health channel={channel} />
              </div>
              <div className="flex items-center gap-1">
                <Button
                  size="small"
                  aria-label={`Test ${channel.name}`}
                  disabledReason={disabledReason}
                  onClick={() => test(channel)}
                >
                  Test
                </Button>
                <Menu label={`More for ${channel.name}`}>
                  <MenuItem icon={Pencil} disabledReason={disabledReason} onSelect={() => setEditing({ channel })}>
                    Edit
                  </MenuItem>
                  <MenuItem
                    icon={ScrollText}
                    onSelect={() => router.push(href('/records', { destination: channel.name }))}
                  >
                    See its records
                  </MenuItem>
                  <MenuSeparator />
                  <MenuItem
                    danger
                    icon={Trash2}
                    disabledReason={disabledReason}
                    onSelect={() => setDeleting(channel.name)}
                  >
                    Delete
                  </MenuItem>
                </Menu>
              </div>
            </li>
          ))}
        </ul>
      )}
      {editing && <ChannelDialog {...editing} onClose={() => setEditing(undefined)} />}
      {deleting && (
        <FormDialog
          danger
          title={`Delete ${deleting}?`}
          description="Its records stay. Messages that are still on their way to it will fail."
          action="Delete"
          onClose={() => setDeleting(undefined)}
          onSubmit={() => mutate(DeleteChannel, { workspace, name: deleting })}
        />
      )}
    </Card>
  );
}
