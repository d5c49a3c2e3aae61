'use client';

import { Menu as MenuIcon, Search } from 'lucide-react';
import { usePathname } from 'next/navigation';
import { type ReactNode, useState } from 'react';
import { useWorkspace } from '@/client/workspace';
import { InboxBell } from '@/features/inbox/inbox-bell';
import { StorageBanner } from '@/features/usage/storage-banner';
import { SuspendedBanner, SuspendedPage } from '@/features/usage/suspended';
import { Kbd } from '@/ui/badge';
import { Button } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { ConnectionState } from './connection-state';
import { Palette } from './palette';
import { Session } from './session';
import { ShortcutsDialog, useShortcuts } from './shortcuts';
import { AccountMenu, Navigation, WorkspaceMenu } from './sidebar';
import { useWorkspaceChanges } from './use-workspace-changes';

function Frame({ children }: { children: ReactNode }) {
  const [open, setOpen] = useState<'palette' | 'shortcuts' | 'navigation' | null>(null);
  const close = () => setOpen(null);
  const { workspace } = useWorkspace();
  const path = usePathname();
  useShortcuts(setOpen);
  useWorkspaceChanges(workspace);
  const account = <AccountMenu onShortcuts={() => setOpen('shortcuts')} />;

  return (
    <div className="flex h-dvh max-md:flex-col">
      <header className="flex shrink-0 flex-col max-md:border-b md:w-56">
        <a href="#page" className="fixed -top-20 left-2 z-50 rounded-md border bg-raised px-3 py-2 focus:top-2">
          Skip to the page
        </a>
        <div className="flex h-12 items-center gap-0.5 px-2 md:mt-2 md:h-13">
          <Button
            variant="ghost"
            icon={MenuIcon}
            aria-label="Navigation"
            className="md:hidden"
            onClick={() => setOpen('navigation')}
          />
          <WorkspaceMenu />
          <ConnectionState className="md:hidden" />
          <Button
            variant="ghost"
            icon={Search}
            label="Search and commands"
            className="md:hidden"
            onClick={() => setOpen('palette')}
          />
          <InboxBell key={workspace} />
        </div>
        <div className="flex min-h-0 grow flex-col px-2 pb-2 max-md:hidden">
          <button
            type="button"
            onClick={() => setOpen('palette')}
            className="mb-2 flex h-8 shrink-0 items-center gap-2.5 rounded-md border bg-surface pr-1.5 pl-2.25 text-muted shadow-xs hover:text-ink"
          >
            <Search />
            <span className="grow text-left">Search</span>
            <Kbd>{navigator.userAgent.includes('Mac') ? '⌘' : 'Ctrl'} K</Kbd>
          </button>
          <Navigation />
          <div className="flex items-center">
            {account}
            <ConnectionState />
          </div>
        </div>
      </header>
      <main
        id="page"
        key={`${workspace}${path}`}
        className="flex min-h-0 min-w-0 grow flex-col overflow-y-auto bg-surface md:my-2 md:mr-2 md:rounded-lg md:border md:shadow-xs"
      >
        <SuspendedBanner />
        <StorageBanner />
        {children}
      </main>
      {open === 'palette' && <Palette onClose={close} />}
      {open === 'shortcuts' && <ShortcutsDialog onClose={close} />}
      {open === 'navigation' && (
        <Dialog title="Go to" onClose={close}>
          <Navigation onNavigate={close} />
          <div className="mt-3 flex border-t pt-3">{account}</div>
        </Dialog>
      )}
    </div>
  );
}

function Inside({ children }: { children: ReactNode }) {
  const { suspension, me } = useWorkspace();
  return suspension && !me.administrator ? <SuspendedPage {...suspension} /> : <Frame>{children}</Frame>;
}

export function Shell({ children }: { children: ReactNode }) {
  return (
    <Session>
      <Inside>{children}</Inside>
    </Session>
  );
}
