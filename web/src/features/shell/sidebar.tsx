'use client';

import { Check, ChevronsUpDown, Dot, Keyboard, LogOut, Monitor, Moon, Plus, Sun } from 'lucide-react';
import Link from 'next/link';
import { usePathname, useRouter } from 'next/navigation';
import { signOut } from '@/client/auth';
import { useWorkspace } from '@/client/workspace';
import { Logo } from '@/ui/doorway';
import { Menu, MenuItem, MenuSeparator } from '@/ui/menu';
import { pagesFor, sectionsFor } from './pages';
import { chooseTheme } from './theme';

const TRIGGER = 'flex h-8 min-w-0 items-center gap-2 rounded-md px-2 hover:bg-hover';

export const THEMES = [
  { theme: 'light', label: 'Light theme', icon: Sun },
  { theme: 'dark', label: 'Dark theme', icon: Moon },
  { theme: 'system', label: 'System theme', icon: Monitor },
] as const;

/** The administrator is in every workspace. The palette finds the rest by name. */
const MOST_IN_MENU = 50;

export function WorkspaceMenu() {
  const { workspace, name, workspaces } = useWorkspace();
  const router = useRouter();
  const trigger = (
    <button type="button" aria-label={`Workspace: ${name}`} className={`${TRIGGER} mr-auto font-semibold`}>
      <Logo size={20} />
      <span className="truncate">{name}</span>
      <ChevronsUpDown className="-ml-1 size-3 text-muted" />
    </button>
  );
  return (
    <Menu trigger={trigger} align="start">
      {workspaces.slice(0, MOST_IN_MENU).map(({ slug, name }) => (
        <MenuItem key={slug} icon={slug === workspace ? Check : Dot} onSelect={() => router.push(`/?w=${slug}`)}>
          {name}
        </MenuItem>
      ))}
      <MenuSeparator />
      <MenuItem icon={Plus} onSelect={() => router.push('/new-workspace')}>
        New workspace
      </MenuItem>
    </Menu>
  );
}

export function Navigation({ onNavigate }: { onNavigate?(): void }) {
  const { href, me } = useWorkspace();
  const here = usePathname();
  const current = pagesFor(me).find(({ path, under }) => [path, ...under].includes(here));
  return (
    <nav aria-label="Pages" className="flex grow flex-col gap-px overflow-y-auto">
      {sectionsFor(me).map(({ title, pages }) => [
        title && (
          <p key={title} className="mt-4 mb-1 px-2 font-medium text-muted text-xs">
            {title}
          </p>
        ),
        pages.map(({ label, path, icon: Icon }) => (
          <Link
            key={path}
            href={href(path)}
            prefetch={false}
            onClick={onNavigate}
            aria-current={current?.path === path ? 'page' : undefined}
            className="flex h-8 shrink-0 items-center gap-2.5 rounded-md px-2.5 font-medium text-muted hover:bg-ink/4 hover:text-ink aria-[current]:bg-ink/7 aria-[current]:text-ink max-md:h-10"
          >
            <Icon />
            {label}
          </Link>
        )),
      ])}
    </nav>
  );
}

export function AccountMenu({ onShortcuts }: { onShortcuts(): void }) {
  const { me, role } = useWorkspace();
  const trigger = (
    <button type="button" aria-label={`Account: ${me.name}`} className={`${TRIGGER} mr-auto`}>
      <span
        aria-hidden
        className="grid size-5 shrink-0 place-items-center rounded-full bg-ink/10 font-medium text-xs uppercase"
      >
        {[...me.name][0]}
      </span>
      <span className="truncate">{me.name}</span>
    </button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <p className="truncate px-2 py-1.5 text-muted text-xs">
        {me.email} · {role.toLowerCase()}
      </p>
      <MenuSeparator />
      {THEMES.map(({ theme, label, icon }) => (
        <MenuItem key={theme} icon={icon} onSelect={() => chooseTheme(theme)}>
          {label}
        </MenuItem>
      ))}
      <MenuSeparator />
      <MenuItem icon={Keyboard} onSelect={onShortcuts}>
        Keyboard shortcuts
      </MenuItem>
      <MenuItem icon={LogOut} onSelect={signOut}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
