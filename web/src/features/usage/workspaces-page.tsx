'use client';

import { Ban, CirclePause, Lock, Play, SearchX } from 'lucide-react';
import { useState } from 'react';
import { graphql, type ResultOf } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Checkbox, SearchInput, Select } from '@/ui/inputs';
import { Menu, MenuItem } from '@/ui/menu';
import { PageHeader, Toolbar } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { MEASURES, UsageFields, useFreshUsage } from './measures';
import { type SuspensionAction, SuspensionDialog } from './suspension-dialog';

const ByUsage = graphql(
  `query WorkspacesByUsage($period: UsagePeriod!, $orderBy: UsageOrder!, $search: String, $suspended: Boolean, $after: String) {
    workspacesByUsage(period: $period, orderBy: $orderBy, search: $search, suspended: $suspended, first: 100, after: $after) {
      nodes { slug name suspension { reason } ...UsageFields }
      pageInfo { endCursor hasNextPage }
    }
  }`,
  [UsageFields],
);

type Row = ResultOf<typeof ByUsage>['workspacesByUsage']['nodes'][number];

const ORDERS = ['PROCESSOR', 'MEMORY', 'ROWS', 'STORAGE', 'SLOTS'] as const;
const PERIODS = [
  { value: 'MINUTE', label: 'Last minute' },
  { value: 'DAY', label: 'Last 24 hours' },
] as const;

function RowMenu({
  slug,
  suspended,
  onChoose,
}: {
  slug: string;
  suspended: boolean;
  onChoose(chosen: SuspensionAction): void;
}) {
  const choose = (action: SuspensionAction['action']) => () => onChoose({ action, workspace: slug });
  return (
    <Menu label={`Actions for ${slug}`}>
      {suspended ? (
        <>
          <MenuItem icon={Play} onSelect={choose('resume')}>
            Resume
          </MenuItem>
          <MenuItem icon={Ban} danger onSelect={choose('cancel runs')}>
            Cancel all runs
          </MenuItem>
        </>
      ) : (
        <MenuItem icon={CirclePause} danger onSelect={choose('suspend')}>
          Suspend
        </MenuItem>
      )}
    </Menu>
  );
}

function WorkspaceList() {
  const [url, change] = useUrlState({ search: '', order: '', period: '', suspended: '' });
  const orderBy = ORDERS.find((order) => order === url.order) ?? 'PROCESSOR';
  const period = url.period === 'DAY' ? 'DAY' : 'MINUTE';
  const variables = { period, orderBy, search: url.search, suspended: url.suspended ? true : null } as const;
  const list = usePages(ByUsage, variables, (data) => data.workspacesByUsage);
  // Pages are read at different moments, so a workspace whose use has changed can be on two.
  const rows = list.rows && [...new Map(list.rows.map((row) => [row.slug, row])).values()];
  const [dialog, setDialog] = useState<SuspensionAction>();
  useFreshUsage(ByUsage);

  return (
    <>
      <Toolbar>
        <SearchInput
          label="Search workspaces"
          value={url.search}
          onChange={(search) => change({ search }, 'replace')}
        />
        <Select
          aria-label="Order"
          value={orderBy}
          options={ORDERS.map((value) => ({ value, label: `By ${MEASURES[value].label.toLowerCase()}` }))}
          onChange={(order) => change({ order })}
        />
        <Select aria-label="Period" value={period} options={PERIODS} onChange={(period) => change({ period })} />
        <Checkbox
          label="Only suspended"
          checked={Boolean(url.suspended)}
          onChange={(on) => change({ suspended: on ? 'true' : '' })}
        />
      </Toolbar>
      <Table
        label="Workspaces"
        list={{ ...list, rows }}
        rowKey={({ slug }) => slug}
        rowHref={({ slug }) => `/?w=${slug}`}
        columns={[
          {
            header: 'Workspace',
            width: '2fr',
            cell: ({ slug, name, suspension }) => (
              <span className="flex items-center gap-2">
                <span className="truncate">
                  <span className="font-medium">{slug}</span>
                  {name !== slug && <span className="ml-2 text-muted max-md:hidden">{name}</span>}
                </span>
                {suspension && <Badge tone="warn">Suspended</Badge>}
              </span>
            ),
          },
          ...ORDERS.map((order) => ({
            header: MEASURES[order].label,
            width: order === 'STORAGE' || order === 'SLOTS' ? '160px' : '100px',
            align: 'end' as const,
            wideOnly: order !== orderBy,
            cell: (usage: Row) => <span className="tabular-nums">{MEASURES[order].show(usage)}</span>,
          })),
          {
            header: 'Actions',
            hideHeader: true,
            width: '28px',
            cell: ({ slug, suspension }) => (
              <RowMenu slug={slug} suspended={suspension !== null} onChoose={setDialog} />
            ),
          },
        ]}
        empty={<EmptyState icon={SearchX} title="No workspace matches" />}
      />
      {dialog && <SuspensionDialog {...dialog} onClose={() => setDialog(undefined)} />}
    </>
  );
}

export function WorkspacesPage() {
  const { me } = useWorkspace();
  return (
    <>
      <PageHeader title="All workspaces" />
      {me.administrator ? (
        <WorkspaceList />
      ) : (
        <EmptyState icon={Lock} title="You cannot see this">
          It is for the administrator of this Belfry. Your workspace’s own use is in Settings.
        </EmptyState>
      )}
    </>
  );
}
