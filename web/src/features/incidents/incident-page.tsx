'use client';

import { CircleCheck, SearchX } from 'lucide-react';
import Link from 'next/link';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { EVENTS } from '@/features/records/record';
import { SilenceButton } from '@/features/silences/silence-dialog';
import { Button, LinkButton } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Select, Textarea } from '@/ui/inputs';
import { Facts, PageBody, PageHeader } from '@/ui/page';
import { Callout, EmptyState, Loaded } from '@/ui/states';
import { Elapsed, Time } from '@/ui/time';
import { AcknowledgeButton, DURATIONS } from './acknowledge-button';
import { ActionStatuses, ActionStatusFields } from './action-statuses';
import { Explanation, ExplanationFields } from './explanation';
import { IncidentBadge, IncidentFields } from './incident';
import { Timeline, TimelineEntry } from './timeline';
import { useIncidentChanges } from './use-incident-changes';

const IncidentQuery = graphql(
  `query Incident($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) {
      eventCursor
      incident(id: $id) {
        ...IncidentFields
        timeline { ...TimelineEntry }
        actionStatuses { ...ActionStatusFields }
        explanation { ...ExplanationFields }
      }
      notifications(incident: $id, first: 100, statuses: [PENDING, SENT, FAILED]) { nodes { id createdAt kind status reason destination } }
    }
  }`,
  [IncidentFields, TimelineEntry, ActionStatusFields, ExplanationFields],
);

const Close = graphql(`
  mutation CloseIncident($workspace: String!, $incident: ID!, $reason: String) {
    closeIncident(workspace: $workspace, incident: $incident, reason: $reason) { id }
  }
`);

function CloseButton({ incident }: { incident: string }) {
  const { workspace, lacks } = useWorkspace();
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button icon={CircleCheck} disabledReason={lacks('operate')} onClick={() => setAsking(true)}>
        Close
      </Button>
      {asking && (
        <FormDialog
          title="Close this incident?"
          description="Its reminders stop, and the next failure opens a new one. It closes by itself once the problem is over."
          action="Close incident"
          onClose={() => setAsking(false)}
          onSubmit={({ reason }) => mutate(Close, { workspace, incident, reason })}
        >
          <Field name="reason" label="Reason">
            <Textarea rows={2} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}

export function IncidentPage({ id }: { id: string }) {
  const { workspace, href } = useWorkspace();
  const [duration, setDuration] = useState('');
  const [reading] = useQuery({ query: IncidentQuery, variables: { workspace, id } });
  useIncidentChanges(reading);
  const incident = reading.data?.workspace.incident;
  const open = incident?.closedAt === null;
  const link = (path: string, parameters: Record<string, string>, text: string) => (
    <Link className="link" prefetch={false} href={href(path, parameters)}>
      {text}
    </Link>
  );

  return (
    <>
      <PageHeader
        title={incident?.job.name ?? 'Incident'}
        trail={[{ label: 'Incidents', href: href('/incidents') }]}
        badge={incident && <IncidentBadge incident={incident} />}
      >
        {open && (
          <>
            {incident.actionStatuses.some(({ ackState }) => ackState === 'ACKABLE') && (
              <Select
                aria-label="Acknowledge for how long"
                options={DURATIONS}
                value={duration}
                onChange={setDuration}
              />
            )}
            <AcknowledgeButton incident={incident} duration={duration} variant="primary" size="normal" />
            <SilenceButton job={incident.job.name} />
            <CloseButton incident={id} />
          </>
        )}
      </PageHeader>
      <Loaded reading={reading}>
        {({ workspace: { notifications } }) =>
          incident ? (
            <PageBody>
              <Callout
                tone={open ? (incident.type === 'ABNORMAL' ? 'bad' : 'warn') : 'neutral'}
                action={
                  incident.runId && (
                    <LinkButton href={href('/run', { id: incident.runId, task: incident.task })}>
                      Open the run
                    </LinkButton>
                  )
                }
              >
                {incident.summary}
              </Callout>
              <Facts
                facts={{
                  Kind: EVENTS[incident.type],
                  Job: link('/job', { name: incident.job.name }, incident.job.name),
                  Rule: link('/rules', { rule: incident.ruleName }, incident.ruleName),
                  Opened: <Time at={incident.openedAt} />,
                  Closed: incident.closedAt && <Time at={incident.closedAt} />,
                  [open ? 'Open for' : 'Lasted']: <Elapsed from={incident.openedAt} to={incident.closedAt} />,
                  'Times it happened': incident.failureCount.toLocaleString(),
                }}
              />
              <div className="grid items-start gap-5 lg:grid-cols-2 lg:grid-rows-[auto_1fr]">
                {open && <ActionStatuses incident={incident} duration={duration} />}
                <div className="min-w-0 lg:col-start-2 lg:row-span-2 lg:row-start-1">
                  <Timeline entries={incident.timeline} messages={notifications.nodes} />
                </div>
                <Explanation explanation={incident.explanation} />
              </div>
            </PageBody>
          ) : (
            <EmptyState
              icon={SearchX}
              title="There is no such incident"
              action={<LinkButton href={href('/incidents')}>See all incidents</LinkButton>}
            />
          )
        }
      </Loaded>
    </>
  );
}
