'use client';

import { Plus, Trash, UserCheck } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { read } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { Field, useField } from '@/ui/form';
import { Checkbox, type Option, Select } from '@/ui/inputs';
import { Card } from '@/ui/page';
import { Callout } from '@/ui/states';
import { type ActionDraft, addressesIn, type Editing, newAction } from './draft';
import { Row, TextField } from './fields';
import { PROTOCOLS, type Protocol, RULE_TYPES } from './rule';

const Targets = graphql(`
  query RuleTargets($workspace: String!) { workspace(slug: $workspace) { channels { id name } topics { id name } } }
`);

const Owner = graphql(`
  query JobOwner($workspace: String!, $job: String!) { workspace(slug: $workspace) { job(name: $job) { id owner } } }
`);

const Missing = graphql(`
  query MissingContacts($workspace: String!, $members: [String!], $protocols: [ContactProtocol!]!) {
    workspace(slug: $workspace) { missingContacts(members: $members, protocols: $protocols) { member protocol reason } }
  }
`);

const SENDS = [
  { value: 'null', label: 'As its channels do by default' },
  { value: 'false', label: 'Within the rule’s limits' },
  { value: 'true', label: 'For every failure' },
];

interface ActionProps {
  action: ActionDraft;
  path: string;
  change(changes: Partial<ActionDraft>): void;
}

function Protocols({ action: { protocols }, change }: ActionProps) {
  return (
    <fieldset
      aria-label="Reach them by"
      aria-describedby={useField()['aria-describedby']}
      className="flex min-h-8 flex-wrap content-center items-center gap-x-4 gap-y-2"
    >
      {(Object.keys(PROTOCOLS) as Protocol[]).map((protocol) => (
        <Checkbox
          key={protocol}
          label={PROTOCOLS[protocol]}
          checked={protocols.includes(protocol)}
          onChange={(on) =>
            change({ protocols: on ? [...protocols, protocol] : protocols.filter((other) => other !== protocol) })
          }
        />
      ))}
    </fieldset>
  );
}

function VerifyContacts({ action, job }: { action: ActionDraft; job: string | null }) {
  const { workspace } = useWorkspace();
  const [gaps, setGaps] = useState<string[]>();
  async function verify() {
    const owner = job ? (await read(Owner, { workspace, job })).workspace.job?.owner : null;
    // Without one known owner, any member may come to be told.
    const members = owner ? [owner, ...addressesIn(action.cc)] : null;
    const { missingContacts } = (await read(Missing, { workspace, members, protocols: action.protocols })).workspace;
    setGaps(missingContacts.map(({ member, protocol, reason }) => `${member}, ${PROTOCOLS[protocol]}: ${reason}`));
  }
  return (
    <>
      <Button size="small" icon={UserCheck} className="self-start" onClick={verify}>
        Verify contacts
      </Button>
      {gaps && (
        <Callout tone={gaps.length > 0 ? 'warn' : 'good'}>{gaps.join('\n') || 'Everyone can be reached.'}</Callout>
      )}
    </>
  );
}

function Action({
  targets,
  incidents,
  job,
  ...props
}: ActionProps & { targets: Option<string>[]; incidents: boolean; job: string | null }) {
  const { action, path, change } = props;
  const [customised] = useState(Boolean(action.escalateAfter || action.throttle) || action.everyFailure !== null);
  const text = (key: 'name' | 'cc' | 'throttle' | 'escalateAfter', name: string = key) => ({
    name: `${path}.${name}`,
    value: action[key],
    onChange: (value: string) => change({ [key]: value }),
  });
  return (
    <>
      <Row>
        <Field name={path} label="Send to">
          <Select options={targets} value={action.target} onChange={(target) => change({ target })} />
        </Field>
        <TextField {...text('name')} label="Action name" required />
        {action.target === 'owner' && (
          <>
            <Field name={`${path}.owner.protocols`} label="Reach them by">
              <Protocols {...props} />
            </Field>
            <TextField {...text('cc', 'owner.cc')} label="Also tell" placeholder="Members’ addresses" />
          </>
        )}
      </Row>
      {action.target === 'owner' && (
        <VerifyContacts key={`${action.protocols} ${action.cc} ${job}`} action={action} job={job} />
      )}
      <details open={customised}>
        <summary className="w-fit cursor-pointer rounded-sm text-muted hover:text-ink">
          {incidents ? 'Escalation, throttle and limits' : 'Throttle'}
        </summary>
        <div className="mt-3">
          <Row>
            {incidents && (
              <TextField
                {...text('escalateAfter')}
                label="Escalate after"
                placeholder="At once"
                hint="It starts only if nobody has acknowledged."
              />
            )}
            <TextField {...text('throttle')} label="Its own throttle" placeholder="The rule’s" />
            {incidents && (
              <Field name={`${path}.everyFailure`} label="Sends" hint="By default, only an index gets every failure.">
                <Select
                  options={SENDS}
                  value={String(action.everyFailure)}
                  onChange={(value) => change({ everyFailure: value === 'null' ? null : value === 'true' })}
                />
              </Field>
            )}
          </Row>
        </div>
      </details>
    </>
  );
}

export function ActionsCard({ draft, change }: Editing) {
  const { workspace } = useWorkspace();
  const [{ data }] = useQuery({ query: Targets, variables: { workspace } });
  const { channels = [], topics = [] } = data?.workspace ?? {};
  const { actions } = draft;
  const targets = [
    { value: 'owner', label: 'The job’s owner' },
    ...topics.map(({ name }) => ({ value: `topic:${name}`, label: `Topic: ${name}` })),
    ...channels.map(({ name }) => ({ value: `channel:${name}`, label: `Channel: ${name}` })),
  ];
  function add() {
    let number = actions.length + 1;
    while (actions.some(({ name }) => name === `action ${number}`)) number++;
    change({ actions: [...actions, newAction(`action ${number}`)] });
  }

  return (
    <Card
      title="Who is told"
      flush
      action={
        <Button size="small" icon={Plus} onClick={add}>
          Add action
        </Button>
      }
    >
      {actions.map((action, index) => (
        <fieldset
          key={action.key}
          aria-label={`Action ${index + 1}`}
          className="relative flex min-w-0 flex-col gap-4 p-4 not-first:border-t"
        >
          <Action
            action={action}
            path={`actions.${index}`}
            targets={targets}
            incidents={RULE_TYPES[draft.type].incidents}
            job={draft.oneJob ? draft.job.trim() : null}
            change={(changes) => change({ actions: actions.with(index, { ...action, ...changes }) })}
          />
          {actions.length > 1 && (
            <Button
              variant="ghost"
              size="small"
              icon={Trash}
              label={`Remove ${action.name}`}
              className="absolute top-2.5 right-3"
              onClick={() => change({ actions: actions.toSpliced(index, 1) })}
            />
          )}
        </fieldset>
      ))}
    </Card>
  );
}
