'use client';

import { useState } from 'react';
import { useQuery } from 'urql';
import { messageOf as errorText, issuesOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { useJobNames } from '@/features/jobs/use-job-names';
import { Field } from '@/ui/form';
import { Select, Textarea } from '@/ui/inputs';
import { Card, CodeBlock } from '@/ui/page';
import { Callout } from '@/ui/states';
import { type Draft, type Editing, messageOf } from './draft';

const Preview = graphql(`
  query MessagePreview($workspace: String!, $type: NotificationType!, $job: String, $message: MessageInput, $protocol: String) {
    workspace(slug: $workspace) { messagePreview(type: $type, job: $job, message: $message, protocol: $protocol) }
  }
`);

const FORMATS = [
  { value: 'DEFAULT', label: 'The default' },
  { value: 'TEXT', label: 'Custom text' },
  { value: 'JSON', label: 'Custom, by protocol (JSON)' },
] as const;

const STARTERS = {
  DEFAULT: '',
  TEXT: '${job_name} is ${job_status}: ${error}\n${run_url}',
  JSON: '{\n  "default": "${job_name} is ${job_status}: ${error} ${run_url}",\n  "sms": "${job_name} is ${job_status}"\n}',
};

const VARIABLES =
  'workspace, job_name, job_owner, job_executor, job_updater, job_status, trigger_time, alarm_time, schedule_type, failed_node_name, alarm_type, error, run_url, acknowledge_url';

function protocolsIn({ format, content }: Draft): string[] {
  try {
    return format === 'JSON' ? Object.keys(JSON.parse(content)) : [];
  } catch {
    return [];
  }
}

export function MessageCard({ draft, change }: Editing) {
  const { workspace } = useWorkspace();
  const [chosen, setChosen] = useState('default');
  const protocols = protocolsIn(draft);
  const protocol = protocols.includes(chosen) ? chosen : 'default';
  const name = draft.job.trim();
  const job = useJobNames(name, 20).includes(name) && draft.oneJob ? name : null;
  const [{ data, error }] = useQuery({
    query: Preview,
    variables: { workspace, type: draft.type, job, message: messageOf(draft), protocol },
  });
  const untouched = Object.values(STARTERS).includes(draft.content);

  return (
    <Card
      title="Message"
      description={job ? `The preview is of the latest run of ${job}.` : 'The preview is of a sample.'}
    >
      <Field name="message.format" label="Wording">
        <Select
          options={FORMATS}
          value={draft.format}
          onChange={(format) => change({ format, ...(untouched && { content: STARTERS[format] }) })}
        />
      </Field>
      {draft.format !== 'DEFAULT' && (
        <Field name="message.content" label="Text" hint={`Write a variable as \${job_name}. There are ${VARIABLES}.`}>
          <Textarea
            rows={5}
            spellCheck={false}
            className="font-mono"
            value={draft.content}
            onChange={({ target }) => change({ content: target.value })}
          />
        </Field>
      )}
      {protocols.length > 1 && (
        <Select
          aria-label="Preview for"
          className="self-start"
          options={protocols.map((value) => ({ value, label: value }))}
          value={protocol}
          onChange={setChosen}
        />
      )}
      <section aria-label="Preview">
        {error ? (
          <Callout tone="warn">
            {issuesOf(error)
              .map(({ message }) => message)
              .join('\n') || errorText(error)}
          </Callout>
        ) : (
          <CodeBlock className="min-h-16">{data?.workspace.messagePreview ?? ''}</CodeBlock>
        )}
      </section>
    </Card>
  );
}
