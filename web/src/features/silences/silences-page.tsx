'use client';

import { BellOff, CalendarClock, CircleCheck, Wrench } from 'lucide-react';
import { useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { Select } from '@/ui/inputs';
import { Facts, PageHeader, Toolbar } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { type Column, Table } from '@/ui/table';
import { Time, useNow } from '@/ui/time';
import { toast } from '@/ui/toast';
import { CatchUpFields, CatchUpList } from './catch-up';
import { SilenceDialog } from './silence-dialog';

const SilenceFields = graphql(
  `fragment SilenceFields on Silence { id jobs tags from until hold comment createdBy catchUp { ...CatchUpFields } }`,
  [CatchUpFields],
);

const Silences = graphql(
  `query Silences($workspace: String!, $after: String, $ended: Boolean) {
    workspace(slug: $workspace) { silences(after: $after, ended: $ended) { nodes { ...SilenceFields } pageInfo { endCursor hasNextPage } } }
  }`,
  [SilenceFields],
);

const End = graphql(
  `mutation EndSilence($workspace: String!, $id: ID!) { endSilence(workspace: $workspace, id: $id) { id } }`,
);

type Silence = FragmentOf<typeof SilenceFields>;

const SHOWN = [
  { value: '', label: 'Current and planned' },
  { value: 'ended', label: 'Ended' },
];

const coverageOf = ({ jobs, tags }: Silence) =>
  [...jobs, ...tags.map((tag) => `Tag ${tag}`)].join(', ') || 'The whole workspace';

/** The page's clock ticks once a second, and a silence that began or ended just now must already show so. */
const usePhase = ({ from, until }: Silence) =>
  useNow((now) => (Date.parse(until) <= now + 1000 ? 'ended' : Date.parse(from) > now + 1000 ? 'planned' : 'current'));

function Phase({ silence }: { silence: Silence }) {
  const phase = usePhase(silence);
  if (phase === 'ended') return <Badge icon={CircleCheck}>Ended</Badge>;
  if (phase === 'planned') return <Badge icon={silence.hold ? Wrench : CalendarClock}>Planned</Badge>;
  return (
    <Badge tone="warn" icon={silence.hold ? Wrench : BellOff}>
      {silence.hold ? 'Maintenance' : 'Silenced'}
    </Badge>
  );
}

function EndButton({ silence, size }: { silence: Silence; size?: 'small' }) {
  const { workspace, lacks } = useWorkspace();
  const phase = usePhase(silence);
  if (phase === 'ended') return null;
  return (
    <Button
      size={size}
      disabledReason={lacks('operate')}
      onClick={() => mutate(End, { workspace, id: silence.id }).then(() => toast('Ended the silence'))}
    >
      {phase === 'planned' ? 'Call off' : 'End now'}
    </Button>
  );
}

const COLUMNS: Column<Silence>[] = [
  {
    header: 'For',
    width: '4fr',
    cell: (silence) => (
      <>
        <span className="block truncate font-medium">{coverageOf(silence)}</span>
        <span className="block truncate text-muted text-xs">{silence.comment}</span>
      </>
    ),
  },
  { header: 'State', width: '112px', cell: (silence) => <Phase silence={silence} /> },
  { header: 'From', width: '120px', wideOnly: true, cell: ({ from }) => <Time at={from} /> },
  { header: 'Until', width: '120px', wideOnly: true, cell: ({ until }) => <Time at={until} /> },
  {
    header: 'By',
    width: '2fr',
    wideOnly: true,
    cell: ({ createdBy }) => <span className="text-muted">{createdBy}</span>,
  },
  {
    header: 'End',
    hideHeader: true,
    width: '72px',
    wideOnly: true,
    align: 'end',
    cell: (silence) => <EndButton silence={silence} size="small" />,
  },
];

function Details({ silence, onClose }: { silence: Silence; onClose(): void }) {
  const ended = usePhase(silence) === 'ended';
  return (
    <Dialog title={silence.hold ? 'Maintenance window' : 'Silence'} description={silence.comment} onClose={onClose}>
      <div className="flex flex-col gap-4">
        <Facts
          facts={{
            For: coverageOf(silence),
            From: <Time at={silence.from} />,
            Until: <Time at={silence.until} />,
            By: silence.createdBy,
          }}
        />
        {silence.hold && !ended && <CatchUpList jobs={silence.catchUp} />}
        <div className="flex justify-end empty:hidden">
          <EndButton silence={silence} />
        </div>
      </div>
    </Dialog>
  );
}

export function SilencesPage() {
  const { workspace, lacks } = useWorkspace();
  const [creating, setCreating] = useState(false);
  const [{ show, id }, change] = useUrlState({ show: '', id: '' });
  const list = usePages(Silences, { workspace, ended: show === 'ended' }, (data) => data.workspace.silences);
  const chosen = list.rows?.find((silence) => silence.id === id);
  const create = (
    <Button variant="primary" icon={BellOff} disabledReason={lacks('operate')} onClick={() => setCreating(true)}>
      New silence
    </Button>
  );
  return (
    <>
      <PageHeader title="Silences">{create}</PageHeader>
      <Toolbar>
        <Select aria-label="Show" options={SHOWN} value={show} onChange={(show) => change({ show })} />
      </Toolbar>
      <Table
        label="Silences"
        list={list}
        columns={COLUMNS}
        rowHeight={56}
        rowKey={(silence) => silence.id}
        onOpen={(silence) => change({ id: silence.id })}
        empty={
          <EmptyState icon={BellOff} title={show ? 'No silence has ended yet' : 'Nothing is silenced'} action={create}>
            Silence jobs or tags while you work on them. A maintenance window also makes their scheduled runs wait.
          </EmptyState>
        }
      />
      {creating && <SilenceDialog onClose={() => setCreating(false)} />}
      {chosen && <Details silence={chosen} onClose={() => change({ id: '' })} />}
    </>
  );
}
