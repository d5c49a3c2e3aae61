import { ListChecks, SearchX, Siren } from 'lucide-react';
import Link from 'next/link';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useRefetchOn } from '@/client/refetch';
import { useWorkspace } from '@/client/workspace';
import { CopyButton, LinkButton } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { formatDuration } from '@/ui/format';
import { CodeBlock, Facts } from '@/ui/page';
import { Callout, EmptyState, Loaded } from '@/ui/states';
import { Time } from '@/ui/time';
import { eventOf, lookOf, type NotificationRecord, RecordFields } from './record';
import { SendAgain } from './send-again';

const OneRecord = graphql(
  `
  query OneRecord($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) { notification(id: $id) { ...RecordFields } }
  }
`,
  [RecordFields],
);

function Details({ record }: { record: NotificationRecord }) {
  const { href } = useWorkspace();
  const { label, tone, icon, meaning } = lookOf(record);
  const others = (filter: string, name: string) => (
    <Link
      href={href('/records', { [filter]: name })}
      prefetch={false}
      title={`All records of this ${filter}`}
      className="text-accent hover:underline"
    >
      {name}
    </Link>
  );
  return (
    <div className="flex flex-col gap-4">
      <Callout tone={tone} icon={icon} action={record.status === 'FAILED' && <SendAgain ids={[record.id]} />}>
        <strong className="font-medium">{label}.</strong> {record.reason ?? meaning}
      </Callout>
      <Facts
        className="grid! grid-cols-2 md:grid-cols-4"
        facts={{
          Job: others('job', record.jobName),
          Rule: others('rule', record.ruleName),
          Action: record.actionName,
          Destination: others('destination', record.destination),
          Decided: <Time at={record.createdAt} />,
          Delivered:
            record.sentAt && `${formatDuration(Date.parse(record.sentAt) - Date.parse(record.createdAt))} later`,
          'Delivery tries': record.deliveryAttempts > 0 && record.deliveryAttempts,
          'Next try': record.reason && record.nextTryAt && <Time at={record.nextTryAt} relative />,
        }}
      />
      {record.message && (
        <div>
          <div className="flex items-center justify-between">
            <h3 className="text-muted text-xs">
              {record.deliveryAttempts > 0 || record.nextTryAt ? 'Message' : 'What it would have said'}
            </h3>
            <CopyButton text={record.message} label="Copy the message" />
          </div>
          <CodeBlock>{record.message}</CodeBlock>
        </div>
      )}
      <div className="flex flex-wrap justify-end gap-2 empty:hidden">
        {record.incidentId && (
          <LinkButton icon={Siren} href={href('/incidents', { id: record.incidentId })}>
            Open the incident
          </LinkButton>
        )}
        {record.runId && (
          <LinkButton icon={ListChecks} href={href('/run', { id: record.runId })}>
            Open the run
          </LinkButton>
        )}
      </div>
    </div>
  );
}

/** It is read again whenever `changes` does. */
export function RecordDialog({ id, changes, onClose }: { id: string; changes: unknown; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: OneRecord, variables: { workspace, id } });
  useRefetchOn(changes, OneRecord);
  const record = reading.data?.workspace.notification;
  return (
    <Dialog width="wide" title={record ? `${record.jobName}: ${eventOf(record)}` : 'Record'} onClose={onClose}>
      <Loaded reading={reading}>
        {() =>
          record ? (
            <Details record={record} />
          ) : (
            <EmptyState icon={SearchX} title="There is no such record">
              Records are kept for 30 days.
            </EmptyState>
          )
        }
      </Loaded>
    </Dialog>
  );
}
