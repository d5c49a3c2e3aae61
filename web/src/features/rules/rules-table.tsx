'use client';

import { Plus, Trash, TriangleAlert } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { graphql } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button, LinkButton } from '@/ui/button';
import { type Column, Table } from '@/ui/table';
import { DeleteRulesDialog, RuleSwitch } from './controls';
import { conditionOf, limitsOf, type Rule, RuleFields, targetsOf } from './rule';

const Rules = graphql(
  `query Rules($workspace: String!, $after: String, $job: String, $search: String) {
    workspace(slug: $workspace) {
      notificationRules(after: $after, job: $job, search: $search) { nodes { ...RuleFields } pageInfo { endCursor hasNextPage } }
    }
  }`,
  [RuleFields],
);

const COLUMNS: Column<Rule>[] = [
  {
    header: 'Rule',
    width: '3fr',
    cell: (rule) => (
      <>
        <span className="flex items-center gap-2">
          <span className="truncate font-medium">{rule.name}</span>
          {rule.enabled && rule.reachesNobody && (
            <Badge tone="warn" icon={TriangleAlert} className="h-4.5!">
              Reaches nobody
            </Badge>
          )}
        </span>
        <span className="block truncate text-muted text-xs">
          {conditionOf(rule)}
          <span className="lg:hidden"> · {rule.job?.name ?? 'All jobs'}</span>
        </span>
      </>
    ),
  },
  {
    header: 'Scope',
    width: '2fr',
    wideOnly: true,
    cell: ({ job }) => job?.name ?? <span className="text-muted">All jobs</span>,
  },
  { header: 'Tells', width: '2fr', wideOnly: true, cell: targetsOf },
  {
    header: 'How often',
    width: '2fr',
    wideOnly: true,
    cell: (rule) => <span className="text-muted">{limitsOf(rule)}</span>,
  },
  { header: 'On', width: '36px', cell: (rule) => <RuleSwitch rule={rule} /> },
];

export function NewRuleButton({ job, small }: { job?: string; small?: boolean }) {
  const { href, lacks } = useWorkspace();
  return (
    <LinkButton
      variant={small ? 'plain' : 'primary'}
      size={small ? 'small' : 'normal'}
      icon={Plus}
      disabledReason={lacks('edit')}
      href={href('/rules', { new: 1, job })}
    >
      New rule
    </LinkButton>
  );
}

export function RulesTable({ job, search, empty }: { job: string; search?: string; empty: ReactNode }) {
  const { workspace, href, lacks } = useWorkspace();
  const list = usePages(Rules, { workspace, job: job || null, search }, (data) => data.workspace.notificationRules);
  const [ticked, setTicked] = useState<string[]>([]);
  const [deleting, setDeleting] = useState<string[]>();
  const keys = ticked.filter((name) => list.rows?.some((rule) => rule.name === name));
  const remove = (
    <Button icon={Trash} disabledReason={lacks('edit')} onClick={() => setDeleting(keys)}>
      Delete
    </Button>
  );
  return (
    <>
      <Table
        label="Rules"
        list={list}
        columns={COLUMNS}
        rowHeight={56}
        rowKey={({ name }) => name}
        rowHref={({ name }) => href('/rules', { rule: name })}
        selection={{ keys, onChange: setTicked, actions: remove }}
        empty={empty}
      />
      {deleting && (
        <DeleteRulesDialog rules={deleting} onDone={() => setTicked([])} onClose={() => setDeleting(undefined)} />
      )}
    </>
  );
}
