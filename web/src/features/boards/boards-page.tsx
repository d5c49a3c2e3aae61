'use client';

import { ExternalLink, Link2, Link2Off, MonitorDot, Pencil, Plus, Tag, Trash2, Workflow } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Copyable } from '@/features/settings/parts';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Menu, MenuItem } from '@/ui/menu';
import { Card, PageBody, PageHeader } from '@/ui/page';
import { Callout, EmptyState, Loaded } from '@/ui/states';
import { type Board, BoardDialog, BoardFields } from './board-dialog';

const Boards = graphql(
  `query Boards($workspace: String!, $manage: Boolean!) {
    workspace(slug: $workspace) { boards { ...BoardFields link @include(if: $manage) } }
  }`,
  [BoardFields],
);
const Replace = graphql(
  `mutation ReplaceBoardLink($workspace: String!, $id: ID!) { replaceBoardLink(workspace: $workspace, id: $id) { id } }`,
);
const Revoke = graphql(
  `mutation RevokeBoardLink($workspace: String!, $id: ID!) { revokeBoardLink(workspace: $workspace, id: $id) { id } }`,
);
const Delete = graphql(
  `mutation DeleteBoard($workspace: String!, $id: ID!) { deleteBoard(workspace: $workspace, id: $id) }`,
);

type Target = { workspace: string; id: string };

/** Each of these blanks every screen that shows the board. */
const ENDINGS = [
  { action: 'Replace link', icon: Link2, needsLink: true, run: (target: Target) => mutate(Replace, target) },
  { action: 'Revoke link', icon: Link2Off, needsLink: true, run: (target: Target) => mutate(Revoke, target) },
  { action: 'Delete', icon: Trash2, needsLink: false, run: (target: Target) => mutate(Delete, target) },
];

function Sharing({ link }: { link: string }) {
  return (
    <>
      <Copyable text={link} />
      <details>
        <summary className="text-muted">Embed it, or use its token</summary>
        <div className="mt-3 flex flex-col gap-2">
          <Copyable
            text={`<iframe src="${link}" title="Job status" width="100%" height="480" style="border: 0"></iframe>`}
          />
          <p className="text-muted">
            What follows the # is a token for the API. A page on another origin can use it once that origin is allowed
            in the workspace's settings.
          </p>
        </div>
      </details>
    </>
  );
}

function BoardCard({ board }: { board: Board & { link?: string | null } }) {
  const { workspace, lacks } = useWorkspace();
  const [editing, setEditing] = useState(false);
  const [ending, setEnding] = useState<(typeof ENDINGS)[number]>();
  const disabledReason = lacks('manage');
  const { id, name, link, linked } = board;
  const target = { workspace, id };

  const actions = (
    <div className="flex items-center gap-2">
      {linked && (
        <Button
          icon={ExternalLink}
          disabledReason={disabledReason}
          onClick={() => void window.open(link ?? '', '_blank', 'noopener')}
        >
          Open
        </Button>
      )}
      <Menu label={`More for ${name}`}>
        <MenuItem icon={Pencil} disabledReason={disabledReason} onSelect={() => setEditing(true)}>
          Edit
        </MenuItem>
        {ENDINGS.filter(({ needsLink }) => linked || !needsLink).map((each) => (
          <MenuItem
            key={each.action}
            danger
            icon={each.icon}
            disabledReason={disabledReason}
            onSelect={() => setEnding(each)}
          >
            {each.action}
          </MenuItem>
        ))}
      </Menu>
    </div>
  );
  const newLink = (
    <Button icon={Link2} disabledReason={disabledReason} onClick={() => mutate(Replace, target)}>
      Make a new link
    </Button>
  );

  return (
    <Card title={name} action={actions}>
      <div className="flex flex-col gap-3">
        <div className="flex flex-wrap gap-1.5">
          {board.tags.map((tag) => (
            <Badge key={tag} icon={Tag}>
              {tag}
            </Badge>
          ))}
          {board.jobs.map((job) => (
            <Badge key={job} icon={Workflow}>
              {job}
            </Badge>
          ))}
        </div>
        {link && <Sharing link={link} />}
        {!linked && (
          <Callout tone="warn" icon={Link2Off} action={newLink}>
            Its link was revoked, so nobody can watch it.
          </Callout>
        )}
      </div>
      {editing && <BoardDialog board={board} onClose={() => setEditing(false)} />}
      {ending && (
        <FormDialog
          danger
          title={`${ending.action}: ${name}`}
          description="Every screen and program that uses its present link loses access at once."
          action={ending.action}
          onClose={() => setEnding(undefined)}
          onSubmit={() => ending.run(target)}
        />
      )}
    </Card>
  );
}

export function BoardsPage() {
  const { workspace, lacks } = useWorkspace();
  const [creating, setCreating] = useState(false);
  const [reading] = useQuery({ query: Boards, variables: { workspace, manage: !lacks('manage') } });
  const create = (
    <Button variant="primary" icon={Plus} disabledReason={lacks('manage')} onClick={() => setCreating(true)}>
      New board
    </Button>
  );
  return (
    <>
      <PageHeader title="Status boards">{create}</PageHeader>
      <Loaded reading={reading}>
        {({ workspace: { boards } }) =>
          boards.length === 0 ? (
            <EmptyState icon={MonitorDot} title="No status boards yet" action={create}>
              A board is a live page of some of your jobs, for a wall screen or another site. It needs no sign-in.
            </EmptyState>
          ) : (
            <PageBody>
              {boards.map((board) => (
                <BoardCard key={board.id} board={board} />
              ))}
            </PageBody>
          )
        }
      </Loaded>
      {creating && <BoardDialog onClose={() => setCreating(false)} />}
    </>
  );
}
