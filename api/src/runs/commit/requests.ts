import type { Run } from '../../engine/run';
import type { Command } from '../../engine/types';
import type { Audit, Outcome, StartRequest } from '../types';

export interface Answerable {
  workspaceId: string;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
  /** Called if the request has to wait because its workspace is put off. It is still answered later. */
  onPutOff?(): void;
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

/** One workspace's part of a batch. Even an empty one lets the workspace's ready tasks start. */
export interface Share {
  workspaceId: string;
  requests: Request[];
  /** The jobs whose queued runs are up for admission. */
  jobIds: string[];
}

/** What one round tries to commit. */
export interface Batch {
  shares: Share[];
  /** How many ready tasks it may start. */
  mostClaims: number;
}

export const emptyShare = (workspaceId: string): Share => ({ workspaceId, requests: [], jobIds: [] });

/** Rejects the shares' requests, and takes them out. */
export function rejectAll(shares: Share[], error: unknown) {
  for (const { requests } of shares) for (const request of requests.splice(0)) request.reject(error);
}

/** Holds work until its round. Workspaces are served in rotation, so one's burst never delays another. */
export function createPending() {
  const waiting = new Map<string, { requests: Request[]; jobIds: Set<string> }>();

  function of(workspaceId: string) {
    const own = waiting.get(workspaceId) ?? { requests: [], jobIds: new Set() };
    waiting.set(workspaceId, own);
    return own;
  }

  return {
    workspaceIds: () => [...waiting.keys()],
    requestsOf: (workspaceId: string) => waiting.get(workspaceId)?.requests ?? [],
    addRequest: (request: Request) => void of(request.workspaceId).requests.push(request),
    addJob: ({ workspaceId, jobId }: JobRef) => void of(workspaceId).jobIds.add(jobId),

    /** Their requests go ahead of what their workspaces have asked for since. */
    putBack(shares: Share[]) {
      for (const { workspaceId, requests, jobIds } of shares.toReversed()) {
        if (requests.length + jobIds.length === 0) continue;
        const own = of(workspaceId);
        own.requests.unshift(...requests);
        for (const jobId of jobIds) own.jobIds.add(jobId);
      }
    },

    /** Takes at most `most` requests and as many jobs, evenly from these workspaces. This is what bounds a round. */
    take(workspaceIds: string[], most: number): Share[] {
      const each = Math.max(1, Math.floor(most / workspaceIds.length));
      return workspaceIds.slice(0, most).map((workspaceId) => {
        const own = of(workspaceId);
        const share = { workspaceId, requests: own.requests.splice(0, each), jobIds: [...own.jobIds].slice(0, each) };
        for (const jobId of share.jobIds) own.jobIds.delete(jobId);
        // What is left moves to the back of the rotation.
        waiting.delete(workspaceId);
        if (own.requests.length + own.jobIds.size > 0) waiting.set(workspaceId, own);
        return share;
      });
    },
  };
}
