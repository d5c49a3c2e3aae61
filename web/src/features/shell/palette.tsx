'use client';

import { Command } from 'cmdk';
import { ArrowLeftRight, ListChecks, type LucideIcon, Plus, Workflow } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useWorkspace } from '@/client/workspace';
import { useJobNames } from '@/features/jobs/use-job-names';
import { pagesFor } from './pages';
import { THEMES } from './sidebar';
import { chooseTheme } from './theme';

const MOST_WORKSPACES = 20;

interface Entry {
  label: string;
  icon: LucideIcon;
  act(): void;
}

export function Palette({ onClose }: { onClose(): void }) {
  const { workspace, workspaces, href, lacks, me } = useWorkspace();
  const router = useRouter();
  const [typed, setTyped] = useState('');
  const search = typed.trim();
  const jobs = useJobNames(search, 6);
  const go = (label: string, icon: LucideIcon, to: string): Entry => ({ label, icon, act: () => router.push(to) });
  const matching = (entries: Entry[]) =>
    entries.filter(({ label }) => label.toLowerCase().includes(search.toLowerCase()));

  const groups = {
    Runs: /^[0-9a-f-]{36}$/.test(search)
      ? [go('Open the run with this id', ListChecks, href('/run', { id: search }))]
      : [],
    'Go to': matching(pagesFor(me).map(({ label, icon, path }) => go(label, icon, href(path)))),
    // They arrive later, so they come after what is already there.
    Jobs: matching(jobs.map((name) => go(name, Workflow, href('/job', { name })))),
    Commands: matching([
      ...(lacks('edit') ? [] : [go('New job', Plus, href('/editor'))]),
      go('Show failed runs', ListChecks, href('/runs', { state: 'FAILED' })),
      go('Show blocked runs', ListChecks, href('/runs', { state: 'BLOCKED' })),
      ...matching(
        workspaces
          .filter(({ slug }) => slug !== workspace)
          .map(({ slug, name }) => go(`Switch to ${name}`, ArrowLeftRight, `/?w=${slug}`)),
      ).slice(0, MOST_WORKSPACES),
      ...THEMES.map(({ theme, label, icon }) => ({ label, icon, act: () => chooseTheme(theme) })),
    ]),
  };

  return (
    <Command.Dialog
      open
      loop
      onOpenChange={onClose}
      shouldFilter={false}
      label="Search and commands"
      overlayClassName="fixed inset-0 z-40 bg-[rgb(0_0_0/0.45)]"
      contentClassName="fixed inset-x-3 top-[10vh] z-40 mx-auto max-w-xl animate-rise overflow-hidden rounded-xl border bg-raised shadow-float"
    >
      <Command.Input
        value={typed}
        onValueChange={setTyped}
        placeholder="Find a job, page, command or run id"
        className="h-12 w-full border-b px-4 text-base outline-none placeholder:text-muted max-md:text-[16px]"
      />
      <Command.List className="max-h-[min(24rem,60dvh)] overflow-y-auto p-1.5">
        <Command.Empty className="p-6 text-center text-muted">Nothing has that name.</Command.Empty>
        {Object.entries(groups).map(
          ([heading, entries]) =>
            entries.length > 0 && (
              <Command.Group key={heading} heading={<p className="px-2.5 py-1.5 text-muted text-xs">{heading}</p>}>
                {entries.map(({ label, icon: Icon, act }) => (
                  <Command.Item
                    key={label}
                    value={`${heading} ${label}`}
                    onSelect={() => {
                      onClose();
                      act();
                    }}
                    className="flex h-9 cursor-pointer items-center gap-2.5 rounded-md px-2.5 aria-selected:bg-hover"
                  >
                    <Icon className="text-muted" />
                    <span className="truncate">{label}</span>
                  </Command.Item>
                ))}
              </Command.Group>
            ),
        )}
      </Command.List>
    </Command.Dialog>
  );
}
