import type { Runtime } from '../runtime/runtime';
import { publicOr } from './addresses';
import type { OutboundApp } from './feature';
import { openNetwork, routeFetchThroughProxy } from './network';

export function withOutbound(app: Runtime): OutboundApp {
  const { url: publicUrl, allowedRanges } = app.settings;
  routeFetchThroughProxy();
  const open = openNetwork({ publicUrl });
  const guarded = openNetwork({ publicUrl, mayReach: publicOr(allowedRanges) });
  app.lifecycle.onStop(async () => {
    await Promise.all([open.close(), guarded.close()]);
  });
  return { ...app, outbound: (trusted) => (trusted ? open : guarded) };
}
