'use client';

import { Tooltip } from 'radix-ui';
import { type ReactNode, Suspense } from 'react';
import { Provider } from 'urql';
import { client } from '@/client/client';
import { Opening } from '@/ui/doorway';
import { Toasts } from '@/ui/toast';

export function Providers({ children }: { children: ReactNode }) {
  return (
    <Provider value={client}>
      <Tooltip.Provider delayDuration={300} disableHoverableContent>
        <Suspense fallback={<Opening />}>{children}</Suspense>
        <aside id="overlays" aria-label="Menus and messages">
          <Toasts />
        </aside>
      </Tooltip.Provider>
    </Provider>
  );
}
