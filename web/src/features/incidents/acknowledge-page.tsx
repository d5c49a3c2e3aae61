'use client';

import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { messageOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useUrlState } from '@/client/use-url-state';
import { EVENTS } from '@/features/records/record';
import { LinkButton } from '@/ui/button';
import { Doorway } from '@/ui/doorway';
import { Field, Form, Submit } from '@/ui/form';
import { formatInstant } from '@/ui/format';
import { Select } from '@/ui/inputs';
import { Facts } from '@/ui/page';
import { Callout } from '@/ui/states';
import { DURATIONS } from './acknowledge-button';

const Linked = graphql(`
  query LinkedIncident($token: String!) {
    linkedIncident(token: $token) {
      id workspace jobName ruleName type runId failureCount openedAt closedAt acknowledged acknowledgedBy acknowledgedUntil
    }
  }
`);

const Acknowledge = graphql(`
  mutation AcknowledgeByLink($token: String!, $duration: Duration) {
    acknowledgeByLink(token: $token, duration: $duration) { id acknowledged closedAt }
  }
`);

/** Where a message's link leads. Mail scanners open links, so only its button acknowledges. */
export function AcknowledgePage() {
  const [{ token }] = useUrlState({ token: '' });
  const [{ data, error }] = useQuery({ query: Linked, variables: { token } });
  if (error)
    return (
      <Doorway title="This link cannot be used" description={messageOf(error)}>
        <LinkButton href="/incidents">Sign in to see the incidents</LinkButton>
      </Doorway>
    );
  if (!data) return null;
  const {
    id,
    workspace,
    jobName,
    runId,
    closedAt,
    acknowledged,
    acknowledgedUntil: until,
    ...incident
  } = data.linkedIncident;

  async function acknowledge({ duration }: Record<string, string>) {
    const after = (await mutate(Acknowledge, { token, duration: duration || null })).acknowledgeByLink;
    if (!after.acknowledged && !after.closedAt)
      throw new Error('There is nothing to acknowledge yet. Try again in a moment.');
  }

  return (
    <Doorway title={jobName} description={`${EVENTS[incident.type]} in ${workspace}`}>
      <Facts
        facts={{
          Opened: formatInstant(incident.openedAt),
          'Times it happened': incident.failureCount,
          Rule: incident.ruleName,
        }}
      />
      {closedAt ? (
        <Callout tone="good">
          This incident closed at {formatInstant(closedAt)}. There is nothing to acknowledge.
        </Callout>
      ) : acknowledged ? (
        <Callout tone="good">
          Acknowledged by {incident.acknowledgedBy}
          {until && `, until ${formatInstant(until)}`}. Reminders and escalation have stopped.
        </Callout>
      ) : (
        <Form onSubmit={acknowledge} footer={<Submit className="grow">Acknowledge</Submit>}>
          <Field name="duration" label="Stop reminders and escalation">
            <Select options={DURATIONS} />
          </Field>
        </Form>
      )}
      <div className="flex gap-2 *:grow">
        {runId && <LinkButton href={`/run?w=${workspace}&id=${runId}`}>Open the run</LinkButton>}
        <LinkButton href={`/incidents?w=${workspace}&id=${id}`}>Open the incident</LinkButton>
      </div>
    </Doorway>
  );
}
