'use client';

import { useState } from 'react';
import { signOut } from '@/client/auth';
import { useWorkspace } from '@/client/workspace';
import { Button, LinkButton } from '@/ui/button';
import { Doorway } from '@/ui/doorway';
import { formatInstant } from '@/ui/format';
import { Facts } from '@/ui/page';
import { Callout } from '@/ui/states';
import { type SuspensionAction, SuspensionDialog } from './suspension-dialog';

const MOST_OFFERED = 20;

/** What a member gets in place of every page. It goes by itself, since resuming makes the socket connect again. */
export function SuspendedPage({ reason, suspendedAt }: { reason: string; suspendedAt: string }) {
  const { name, workspaces } = useWorkspace();
  const others = workspaces.filter(({ suspension }) => !suspension).slice(0, MOST_OFFERED);
  return (
    <Doorway
      title={`“${name}” is suspended`}
      description="Its jobs do not run and its alerts are not sent until the administrator of this Belfry resumes it. Nothing stored is lost."
    >
      <Facts className="flex-col" facts={{ Reason: reason, Since: formatInstant(suspendedAt) }} />
      {others.map(({ slug, name }) => (
        <LinkButton key={slug} href={`/?w=${slug}`}>
          <span className="truncate">Go to {name}</span>
        </LinkButton>
      ))}
      <Button onClick={signOut}>Sign out</Button>
    </Doorway>
  );
}

/** For the administrator, who can still use every page. */
export function SuspendedBanner() {
  const { workspace, suspension } = useWorkspace();
  const [action, setAction] = useState<SuspensionAction['action']>();
  if (!suspension) return null;
  const buttons = (
    <div className="flex gap-2">
      <Button size="small" onClick={() => setAction('cancel runs')}>
        Cancel all runs
      </Button>
      <Button size="small" onClick={() => setAction('resume')}>
        Resume
      </Button>
    </div>
  );
  return (
    <div className="shrink-0 border-b p-2">
      <Callout tone="warn" action={buttons}>
        “{workspace}” is suspended: {suspension.reason}
      </Callout>
      {action && <SuspensionDialog action={action} workspace={workspace} onClose={() => setAction(undefined)} />}
    </div>
  );
}
