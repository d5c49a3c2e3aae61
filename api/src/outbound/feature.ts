import type { Runtime } from '../runtime/runtime';
import type { Network } from './network';

export interface OutboundApp extends Runtime {
  /** The network that a workspace's tasks and channels must use. An untrusted workspace's refuses private addresses. */
  outbound(trusted: boolean): Network;
}
