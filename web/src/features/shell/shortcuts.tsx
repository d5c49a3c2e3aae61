'use client';

import { useRouter } from 'next/navigation';
import { useEffect, useEffectEvent, useRef } from 'react';
import { useWorkspace } from '@/client/workspace';
import { Kbd } from '@/ui/badge';
import { Dialog } from '@/ui/dialog';
import { pagesFor } from './pages';

const KEEPS_ITS_KEYS = 'input, textarea, select, [contenteditable=true], [role=dialog], [role=menu]';

export function useShortcuts(open: (what: 'palette' | 'shortcuts') => void) {
  const router = useRouter();
  const { href, me } = useWorkspace();
  const previous = useRef('');

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const { key, target } = event;
    const chord = event.metaKey || event.ctrlKey;
    const page = previous.current === 'g' && pagesFor(me).find((one) => one.key === key);
    const typing = target instanceof Element && target.closest(KEEPS_ITS_KEYS);
    previous.current = typing ? '' : key;

    if (chord && key === 'k') open('palette');
    else if (chord || event.altKey || typing) return;
    else if (page) router.push(href(page.path));
    else if (key === '?') open('shortcuts');
    else if (key === '/') document.querySelector<HTMLElement>('main input[type=search]')?.focus();
    else if (key === 'j' && target === document.body) document.querySelector<HTMLElement>('[data-opens]')?.focus();
    else return;
    event.preventDefault();
  });

  useEffect(() => {
    document.addEventListener('keydown', onKey);
    return () => document.removeEventListener('keydown', onKey);
  }, []);
}

const ANYWHERE = [
  { label: 'Search and commands', keys: ['Ctrl / ⌘', 'K'] },
  { label: 'Search this page', keys: ['/'] },
  { label: 'Next or previous row', keys: ['J', 'K'] },
  { label: 'Move between tasks', keys: ['←', '↑', '↓', '→'] },
  { label: 'Save in the editor', keys: ['Ctrl / ⌘', 'S'] },
  { label: 'This list', keys: ['?'] },
];

export function ShortcutsDialog({ onClose }: { onClose(): void }) {
  const pages = pagesFor(useWorkspace().me).map(({ label, key }) => ({ label, keys: ['G', key.toUpperCase()] }));
  return (
    <Dialog title="Keyboard shortcuts" width="wide" onClose={onClose}>
      <div className="grid gap-x-10 gap-y-4 md:grid-cols-2">
        {Object.entries({ Anywhere: ANYWHERE, 'Go to': pages }).map(([title, shortcuts]) => (
          <dl key={title} aria-label={title}>
            {shortcuts.map(({ label, keys }) => (
              <div key={label} className="flex h-8 items-center justify-between">
                <dt>{label}</dt>
                <dd className="flex gap-1">
                  {keys.map((key) => (
                    <Kbd key={key}>{key}</Kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        ))}
      </div>
    </Dialog>
  );
}
