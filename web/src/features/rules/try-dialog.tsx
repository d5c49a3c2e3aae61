'use client';

import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { useJobNames } from '@/features/jobs/use-job-names';
import { type NotificationRecord, RecordFields, RecordStatus } from '@/features/records/record';
import { useRecorded } from '@/features/records/use-recorded';
import { Button } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { Field, Form, Submit } from '@/ui/form';
import { Select } from '@/ui/inputs';
import { DecisionList } from './decision-list';
import { JobField, Row } from './fields';
import type { Rule } from './rule';

type Mode = ReturnType<typeof graphql.scalar<'ExecutionMode'>>;

const Execute = graphql(
  `mutation ExecuteRule($workspace: String!, $rule: String!, $job: String!, $actionModes: [ActionModeInput!]) {
    executeNotificationRule(workspace: $workspace, rule: $rule, job: $job, actionModes: $actionModes) { ...RecordFields }
  }`,
  [RecordFields],
);

const Latest = graphql(`
  query TriedRecords($workspace: String!, $rule: String!) {
    workspace(slug: $workspace) { eventCursor notifications(rule: $rule, first: 200) { nodes { id status reason } } }
  }
`);

const MODES: { value: Mode; label: string }[] = [
  { value: 'SIMULATE', label: 'Simulate' },
  { value: 'FORCE_SIMULATE', label: 'Simulate, even if quiet' },
  { value: 'EXECUTE', label: 'Send a test' },
  { value: 'FORCE_EXECUTE', label: 'Send a test, even if quiet' },
  { value: 'SKIP', label: 'Skip' },
];

/** Follows the records until they are delivered. */
function Results({ rule, records }: { rule: string; records: NotificationRecord[] }) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Latest, variables: { workspace, rule } });
  const { data } = reading;
  useRecorded(reading);
  const lines = records.map((first) => {
    const record = { ...first, ...data?.workspace.notifications.nodes.find(({ id }) => id === first.id) };
    return { ...record, key: record.id, badge: <RecordStatus record={record} />, source: record.actionName };
  });
  return (
    <section aria-label="Result" className="rounded-lg border">
      <DecisionList lines={lines} />
    </section>
  );
}

export function TryDialog({ rule, onClose }: { rule: Rule; onClose(): void }) {
  const { workspace, lacks } = useWorkspace();
  const [anyJob = ''] = useJobNames('', 1);
  const [typed, setTyped] = useState<string>();
  const [modes, setModes] = useState(() =>
    rule.actions.map(({ name }) => ({ action: name, mode: 'SIMULATE' as Mode })),
  );
  const [records, setRecords] = useState<NotificationRecord[]>();
  const job = rule.job?.name ?? typed ?? anyJob;

  async function execute() {
    setRecords(
      (await mutate(Execute, { workspace, rule: rule.name, job, actionModes: modes })).executeNotificationRule,
    );
  }

  return (
    <Dialog
      width="wide"
      title={`Try ${rule.name}`}
      description="It tries the saved rule on the job’s latest run, and changes no count, throttle or acknowledgement. An action is quiet while it is throttled or acknowledged."
      onClose={onClose}
    >
      <Form
        onSubmit={execute}
        footer={
          <>
            <Button onClick={onClose}>Done</Button>
            <Submit disabledReason={lacks('operate')}>
              {modes.some(({ mode }) => mode.endsWith('EXECUTE')) ? 'Send test' : 'Simulate'}
            </Submit>
          </>
        }
      >
        <Row>
          {!rule.job && <JobField value={job} onChange={setTyped} />}
          {modes.map(({ action, mode }, index) => (
            <Field key={action} name={`actionModes.${index}`} label={`Action: ${action}`}>
              <Select options={MODES} value={mode} onChange={(mode) => setModes(modes.with(index, { action, mode }))} />
            </Field>
          ))}
        </Row>
        {records && <Results rule={rule.name} records={records} />}
      </Form>
    </Dialog>
  );
}
