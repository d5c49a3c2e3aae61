import { Send } from 'lucide-react';
import { useRef, useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql, type VariablesOf } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button, CopyButton } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { Field, Form, Submit } from '@/ui/form';
import { Checkbox, Input, Select } from '@/ui/inputs';
import { Callout } from '@/ui/states';
import { useVersionedSave } from '@/ui/use-versioned-save';
import { CHANNEL_TYPES, type ChannelType } from './channel-types';

export const ChannelFields = graphql(`
  fragment ChannelFields on Channel { id name type sendOn version lastSentAt lastError lastErrorAt }
`);

export type Channel = FragmentOf<typeof ChannelFields>;

const SaveChannel = graphql(`
  mutation SaveChannel($workspace: String!, $input: ChannelInput!, $expectedVersion: Int) {
    saveChannel(workspace: $workspace, input: $input, expectedVersion: $expectedVersion) { id version }
  }
`);

export const TestChannel = graphql(`
  mutation TestChannel($workspace: String!, $input: ChannelInput!) { testChannel(workspace: $workspace, input: $input) { sent reason } }
`);

export const STRATEGIES = [
  { value: 'ALL', label: 'Everything' },
  { value: 'FAILURE', label: 'Failures only' },
  { value: 'SUCCESS', label: 'Successes only' },
] as const;

const TYPES = Object.entries(CHANNEL_TYPES).map(([value, { label }]) => ({ value: value as ChannelType, label }));

const newWebhookSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(24))))}`;

interface Props {
  /** Left out for a new one. */
  channel?: Channel;
  onClose(): void;
}

export function ChannelDialog({ channel, onClose }: Props) {
  const { workspace } = useWorkspace();
  const [type, setType] = useState(channel?.type ?? 'SLACK');
  const [sendOn, setSendOn] = useState(channel?.sendOn ?? 'ALL');
  const [webhookSecret, setWebhookSecret] = useState(newWebhookSecret);
  const [test, setTest] = useState<{ sent: boolean; reason: string | null }>();
  const [removed, setRemoved] = useState<string[]>([]);
  const [moved, setMoved] = useState(false);
  const save = useVersionedSave('channel', channel?.version);
  const testing = useRef(false);
  const { settings } = CHANNEL_TYPES[type];

  async function submit(values: Record<string, string>) {
    const given = settings.map(({ key }) => [key, values[`config.${key}`]?.trim()]).filter(([, value]) => value);
    const name = channel?.name ?? values.name?.trim() ?? '';
    const input: VariablesOf<typeof SaveChannel>['input'] = {
      name,
      type,
      sendOn,
      config: Object.fromEntries([...removed.map((key) => [key, null]), ...given]),
      keepConfig: !!channel,
    };
    const onlyTest = testing.current;
    testing.current = false;
    setTest(undefined);
    if (onlyTest) return setTest((await mutate(TestChannel, { workspace, input })).testChannel);
    await save(
      async (expectedVersion) => (await mutate(SaveChannel, { workspace, input, expectedVersion })).saveChannel,
    );
    onClose();
  }

  const footer = (
    <>
      <Button
        icon={Send}
        className="mr-auto"
        onClick={({ currentTarget }) => {
          testing.current = true;
          currentTarget.form?.requestSubmit();
        }}
      >
        Send a test
      </Button>
      <Button onClick={onClose}>Cancel</Button>
      <Submit>{channel ? 'Save' : 'Add channel'}</Submit>
    </>
  );

  return (
    <Dialog
      title={channel ? `Edit ${channel.name}` : 'Add a channel'}
      description={
        channel &&
        'Its settings are never shown. Those that you leave empty stay as they are, but with a new address, give them all again.'
      }
      onClose={onClose}
    >
      <Form onSubmit={submit} footer={footer}>
        {!channel && (
          <div className="grid grid-cols-2 gap-4">
            <Field name="type" label="Type">
              <Select
                options={TYPES}
                value={type}
                onChange={(chosen) => {
                  setType(chosen);
                  setTest(undefined);
                }}
              />
            </Field>
            <Field name="name" label="Name">
              <Input placeholder="ops-alerts" autoComplete="off" />
            </Field>
          </div>
        )}
        <div className="grid gap-4 md:grid-cols-2">
          {settings.map(({ key, label, hint, placeholder, optional, secret, half }) => (
            <Field
              key={`${type} ${key}`}
              name={`config.${key}`}
              label={optional ? `${label} (optional)` : label}
              hint={hint}
              className={half ? undefined : 'md:col-span-2'}
            >
              {!channel && type === 'WEBHOOK' && key === 'secret' ? (
                <div className="flex items-center gap-1">
                  <Input
                    autoComplete="off"
                    spellCheck={false}
                    placeholder={placeholder}
                    value={webhookSecret}
                    onChange={({ target }) => setWebhookSecret(target.value)}
                  />
                  <CopyButton text={webhookSecret} label="Copy the secret" />
                </div>
              ) : (
                <Input
                  type={secret ? 'password' : 'text'}
                  autoComplete={secret ? 'new-password' : 'off'}
                  autoCapitalize="off"
                  spellCheck={false}
                  placeholder={channel && !moved ? 'Unchanged' : placeholder}
                  disabled={removed.includes(key)}
                  onChange={key === 'url' ? ({ target }) => setMoved(target.value.trim() !== '') : undefined}
                />
              )}
              {channel && optional && key !== 'url' && (
                <Checkbox
                  label="Remove the stored value"
                  checked={removed.includes(key)}
                  onChange={(on) => setRemoved(on ? [...removed, key] : removed.filter((other) => other !== key))}
                />
              )}
            </Field>
          ))}
        </div>
        <Field name="sendOn" label="Takes" hint="Failures include runs that are held, late or kept waiting.">
          <Select<Channel['sendOn']> options={STRATEGIES} value={sendOn} onChange={setSendOn} />
        </Field>
        {test && (
          <Callout tone={test.sent ? 'good' : 'bad'}>
            {test.sent ? 'The service accepted the test.' : 'The test was not delivered.'} {test.reason}
          </Callout>
        )}
      </Form>
    </Dialog>
  );
}
