import type { Runtime } from '../runtime/runtime';
import { publicOr } from './addresses';
import { type Network, openNetwork, routeFetchThroughProxy } from './network';

export interface OutboundApp extends Runtime {
  /** The network that a workspace's tasks and channels must use. An untrusted workspace's refuses private addresses. */
  outbound(trusted: boolean): Network;
}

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
