import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql, type ResultOf } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { Field, Form, Submit } from '@/ui/form';
import { Input } from '@/ui/inputs';
import { Card } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { MediumIcon } from './channel-types';

const MyContactPoints = graphql(`
  query MyContactPoints($workspace: String!) {
    workspace(slug: $workspace) { myContactPoints { protocol value pendingValue problem } }
  }
`);

const SetContactPoint = graphql(`
  mutation SetContactPoint($workspace: String!, $protocol: ContactProtocol!, $value: String!) {
    setContactPoint(workspace: $workspace, protocol: $protocol, value: $value)
  }
`);

const ConfirmContactPoint = graphql(`
  mutation ConfirmContactPoint($workspace: String!, $protocol: ContactProtocol!, $code: String!) {
    confirmContactPoint(workspace: $workspace, protocol: $protocol, code: $code)
  }
`);

const RemoveContactPoint = graphql(`
  mutation RemoveContactPoint($workspace: String!, $protocol: ContactProtocol!) {
    removeContactPoint(workspace: $workspace, protocol: $protocol)
  }
`);

type Point = ResultOf<typeof MyContactPoints>['workspace']['myContactPoints'][number];

const NAMES = { INBOX: 'Inbox', EMAIL: 'E-mail', SMS: 'Text messages', PHONE: 'Calls' };

function ContactDialog({ point: { protocol, pendingValue }, onClose }: { point: Point; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [sentTo, setSentTo] = useState(pendingValue);
  const email = protocol === 'EMAIL';

  async function send({ value = '' }: Record<string, string>) {
    await mutate(SetContactPoint, { workspace, protocol, value });
    setSentTo(value);
  }
  async function confirm({ code = '' }: Record<string, string>) {
    await mutate(ConfirmContactPoint, { workspace, protocol, code });
    onClose();
  }

  return (
    <Dialog
      title={NAMES[protocol]}
      description={sentTo ? `A code is on its way to ${sentTo}.` : 'It is used once you have confirmed it with a code.'}
      onClose={onClose}
    >
      {sentTo ? (
        <Form
          key="code"
          onSubmit={confirm}
          footer={
            <>
              <Button onClick={() => setSentTo(null)}>Start again</Button>
              <Submit>Confirm</Submit>
            </>
          }
        >
          <Field name="code" label="Code">
            <Input required autoFocus inputMode="numeric" autoComplete="one-time-code" />
          </Field>
        </Form>
      ) : (
        <Form
          key="value"
          onSubmit={send}
          footer={<Submit>{protocol === 'PHONE' ? 'Call me with a code' : 'Send a code'}</Submit>}
        >
          <Field name="value" label={email ? 'Address' : 'Number, with its country code'}>
            <Input
              required
              autoFocus
              type={email ? 'email' : 'tel'}
              placeholder={email ? 'you@example.com' : '+14155550123'}
            />
          </Field>
        </Form>
      )}
    </Dialog>
  );
}

export function ContactPointsCard() {
  const { workspace, me } = useWorkspace();
  const [reading] = useQuery({ query: MyContactPoints, variables: { workspace } });
  const [editing, setEditing] = useState<Point>();

  return (
    <Card flush title="My contact points" description="Where this workspace's rules reach you, besides your inbox.">
      <Loaded reading={reading}>
        {(data) => (
          <ul className="divide-y">
            {data.workspace.myContactPoints.map((point) => {
              const { protocol, value, pendingValue, problem } = point;
              const verb = pendingValue ? 'Enter code' : value ? 'Change' : 'Add';
              return (
                <li key={protocol} className="flex items-center gap-3 px-4 py-2.5">
                  <MediumIcon medium={protocol} />
                  <div className="min-w-0 grow wrap-anywhere">
                    <p className="font-medium">{NAMES[protocol]}</p>
                    <p className="text-muted text-xs">
                      {value ?? 'No number'}
                      {pendingValue && ` · ${pendingValue} awaits its code`}
                    </p>
                    {value && problem && <p className="text-warn text-xs">{problem}</p>}
                  </div>
                  {value && value !== me.email && (
                    <Button
                      size="small"
                      variant="ghost"
                      aria-label={`Remove: ${NAMES[protocol]}`}
                      onClick={() => mutate(RemoveContactPoint, { workspace, protocol })}
                    >
                      Remove
                    </Button>
                  )}
                  <Button size="small" aria-label={`${verb}: ${NAMES[protocol]}`} onClick={() => setEditing(point)}>
                    {verb}
                  </Button>
                </li>
              );
            })}
          </ul>
        )}
      </Loaded>
      {editing && <ContactDialog point={editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}
