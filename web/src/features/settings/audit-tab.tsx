'use client';

import { History, KeyRound, X } from 'lucide-react';
import { useState } from 'react';
import { graphql, type ResultOf } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { shortId } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import { Button, LinkButton } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { inWords } from '@/ui/format';
import { Facts } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { Intro } from './parts';

const AuditLog = graphql(`
  query AuditLog($workspace: String!, $target: String, $after: String) {
    workspace(slug: $workspace) {
      eventCursor
      auditLog(target: $target, after: $after) {
        nodes { id at actor actorKind action target part reason }
        pageInfo { endCursor hasNextPage }
      }
    }
  }
`);

type Entry = ResultOf<typeof AuditLog>['workspace']['auditLog']['nodes'][number];

const actionOf = ({ action }: Entry) => inWords(action.replace(/[A-Z]/g, '_$&').toUpperCase());
const nameOf = (target: string) => target.slice(target.indexOf(':') + 1);
/** What has only an id goes by its kind and the id's end, as on its own page. */
const briefly = (target: string) =>
  /^\w+:[0-9a-f]{8}-[0-9a-f-]{27}$/.test(target) ? `${target.split(':')[0]} ${shortId(target)}` : nameOf(target);

const actorOf = ({ actor, actorKind }: Entry) => (
  <>
    {actorKind === 'token' && (
      <KeyRound role="img" aria-label="Token" aria-hidden={false} className="mr-1.5 inline size-3.5 text-muted" />
    )}
    {actor}
  </>
);

export function AuditTab() {
  const { workspace, href } = useWorkspace();
  const [{ target }, change] = useUrlState({ target: '' });
  const list = usePages(AuditLog, { workspace, target }, (data) => data.workspace.auditLog);
  const [open, setOpen] = useState<Entry>();
  // What is done to a run shows only in its events. They are too many to read more than the first page again for.
  useRunEvents(list.pageCount === 1 ? list : undefined);

  function showOnly(target: string) {
    change({ target });
    setOpen(undefined);
  }

  return (
    <>
      <Intro
        action={
          target && (
            <Button icon={X} onClick={() => showOnly('')}>
              Show all
            </Button>
          )
        }
      >
        {target ? `What was done to ${briefly(target)}.` : 'Who did what, and why, over the past year.'}
      </Intro>
      <Table
        label="Audit log"
        list={list}
        rowKey={({ id }) => id}
        onOpen={(entry) => setOpen(entry)}
        columns={[
          { header: 'What', width: '2fr', cell: (entry) => <span className="font-medium">{actionOf(entry)}</span> },
          {
            header: 'To',
            width: '3fr',
            cell: ({ target, part }) => (
              <>
                {briefly(target)} {part && <span className="text-muted">· {part}</span>}
              </>
            ),
          },
          { header: 'Who', width: '2fr', wideOnly: true, cell: actorOf },
          { header: 'Why', width: '2fr', wideOnly: true, cell: ({ reason }) => reason },
          { header: 'When', width: '72px', align: 'end', cell: ({ at }) => <Time at={at} relative /> },
        ]}
        empty={
          <EmptyState icon={History} title={target ? `No changes to ${briefly(target)}` : 'No changes yet'}>
            {target
              ? 'Entries are kept for a year. Show all to see the rest of the workspace.'
              : 'Every change that a member or a token makes will be listed.'}
          </EmptyState>
        }
      />
      {open && (
        <Dialog title={actionOf(open)} onClose={() => setOpen(undefined)}>
          <Facts
            facts={{
              To: nameOf(open.target),
              Detail: open.part,
              Who: actorOf(open),
              When: <Time at={open.at} />,
              Why: open.reason,
            }}
          />
          <div className="mt-5 flex justify-end gap-2">
            {open.target.startsWith('run:') && (
              <LinkButton href={href('/run', { id: nameOf(open.target) })}>Open the run</LinkButton>
            )}
            <Button onClick={() => showOnly(open.target)}>Show its history</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
