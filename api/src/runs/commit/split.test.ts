import { expect, test } from 'vitest';
import type { Batch, Request } from './requests';
import { split } from './split';

const sizes = [0, 1, 2, 3, 7];
const shareOf = (workspaceId: string, requests: number, jobs: number) => ({
  workspaceId,
  requests: Array.from({ length: requests }, (_, i) => ({ runId: `${workspaceId} ${i}` }) as Request),
  jobIds: Array.from({ length: jobs }, (_, i) => `${workspaceId} job ${i}`),
});

/** What is left when every try fails, having claimed as many tasks as it may. */
function smallest(batch: Batch): Batch[] {
  const smaller = split(batch, Math.min(batch.mostClaims, 200));
  return smaller.length > 0 ? smaller.flatMap(smallest) : [batch];
}

test.each(sizes.flatMap((requests) => sizes.map((jobs) => [requests, jobs])))(
  'splitting %i requests and %i jobs ends with one item in each batch, and keeps them all in order',
  (requests, jobs) => {
    const shares = [shareOf('a', requests, jobs), shareOf('b', jobs, 1), shareOf('c', 0, 0)];
    const batches = smallest({ shares, mostClaims: Infinity, apart: false });
    const left = batches.flatMap((batch) => batch.shares);
    expect(left.flatMap((share) => share.requests)).toEqual(shares.flatMap((share) => share.requests));
    expect(left.flatMap((share) => share.jobIds)).toEqual(shares.flatMap((share) => share.jobIds));
    const items = left.map((share, i) => share.requests.length + share.jobIds.length + (batches[i]?.mostClaims ?? 0));
    expect(new Set(items)).toEqual(new Set([1]));
  },
);
