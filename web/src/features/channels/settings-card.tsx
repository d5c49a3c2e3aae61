import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Field, Form, Submit } from '@/ui/form';
import { Input, Select } from '@/ui/inputs';
import { Card } from '@/ui/page';
import { toast } from '@/ui/toast';
import { useVersionedSave } from '@/ui/use-versioned-save';
import type { Channel } from './channel-dialog';

export const SettingsFields = graphql(`
  fragment NotificationSettingsFields on NotificationSettings { defaultThrottle emailChannel smsChannel phoneChannel instanceMail version }
`);

const SaveSettings = graphql(`
  mutation SaveNotificationSettings($workspace: String!, $input: NotificationSettingsInput!, $expectedVersion: Int) {
    saveNotificationSettings(workspace: $workspace, input: $input, expectedVersion: $expectedVersion) { version }
  }
`);

const CARRIERS = [
  { field: 'emailChannel', type: 'EMAIL', label: 'E-mail to members goes by' },
  { field: 'smsChannel', type: 'SMS', label: 'Text messages go by' },
  { field: 'phoneChannel', type: 'PHONE', label: 'Calls go by' },
] as const;

export function SettingsCard({
  settings,
  channels,
}: {
  settings: FragmentOf<typeof SettingsFields>;
  channels: Channel[];
}) {
  const { workspace, lacks } = useWorkspace();
  const disabledReason = lacks('manage');
  const versioned = useVersionedSave('set-up', settings.version);

  async function save(values: Record<string, string>) {
    const input = Object.fromEntries(Object.entries(values).map(([field, value]) => [field, value.trim() || null]));
    await versioned(
      async (expectedVersion) =>
        (await mutate(SaveSettings, { workspace, input, expectedVersion })).saveNotificationSettings,
    );
    toast('Saved');
  }

  return (
    <Card
      title="Notification settings"
      description="Members are reached at their own addresses and numbers, through the accounts of these channels."
    >
      <Form
        onSubmit={save}
        footer={
          <Submit variant="plain" disabledReason={disabledReason}>
            Save settings
          </Submit>
        }
      >
        <div className="grid gap-4 md:grid-cols-2 xl:grid-cols-4">
          {CARRIERS.map(({ field, type, label }) => (
            <Field key={field} name={field} label={label}>
              <Select
                disabled={!!disabledReason}
                defaultValue={settings[field] ?? ''}
                options={[
                  {
                    value: '',
                    label: type === 'EMAIL' && settings.instanceMail ? "This Belfry's mail server" : 'No channel',
                  },
                  ...channels
                    .filter((channel) => channel.type === type)
                    .map(({ name }) => ({ value: name, label: name })),
                ]}
              />
            </Field>
          ))}
          <Field
            name="defaultThrottle"
            label="Default throttle"
            hint="The least time between an action's messages for one job, such as 10m."
          >
            <Input disabled={!!disabledReason} defaultValue={settings.defaultThrottle} />
          </Field>
        </div>
      </Form>
    </Card>
  );
}
