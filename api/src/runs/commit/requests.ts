import type { Run } from '../../engine/run';
import type { Command } from '../../engine/types';
import type { Audit, Outcome, StartRequest } from '../types';

interface Answerable {
  workspaceId: string;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

export type Start = Answerable & { kind: 'start'; runId: string; createdAt: number; start: StartRequest };

/** What the commit loop can be asked for. */
export type Request =
  | Start
  | (Answerable & { kind: 'command'; runId: string; command: Command; audit?: Audit })
  | (Answerable & { kind: 'inspect'; runId: string; read(run: Run): void });

export interface JobRef {
  workspaceId: string;
  jobId: string;
}

/** Holds requests until the next commit. Workspaces take turns, so one's burst never delays another. */
export function createInbox() {
  const waiting = new Map<string, Request[]>();
  return {
    get isEmpty() {
      return waiting.size === 0;
    },
    add(request: Request) {
      const requests = waiting.get(request.workspaceId);
      if (requests) requests.push(request);
      else waiting.set(request.workspaceId, [request]);
    },
    /** They go ahead of what their workspace has asked for since. */
    putBack(requests: Request[]) {
      for (const request of requests.toReversed()) {
        if (!waiting.get(request.workspaceId)?.unshift(request)) waiting.set(request.workspaceId, [request]);
      }
    },
    take(most: number): Request[] {
      const taken: Request[] = [];
      const share = Math.ceil(most / waiting.size);
      for (const [workspaceId, requests] of [...waiting]) {
        if (taken.length >= most) break;
        taken.push(...requests.splice(0, share));
        waiting.delete(workspaceId);
        if (requests.length > 0) waiting.set(workspaceId, requests);
      }
      return taken;
    },
  };
}
