import type { Batch } from './requests';

function halves<T>(items: T[], firstLength = Math.ceil(items.length / 2)): [T[], T[]] {
  return [items.slice(0, firstLength), items.slice(firstLength)];
}

/**
 * Smaller batches to try in place of one that failed after claiming `claimed` tasks. They hold the same requests and jobs,
 * in the same order. None if the batch is down to one request, job or claim.
 */
export function split(batch: Batch, claimed: number): Batch[] {
  const [share] = batch.shares;
  if (!share) return [];
  if (batch.shares.length > 1) return halves(batch.shares).map((shares) => ({ ...batch, shares }));

  const { workspaceId, requests, jobIds } = share;
  const items = requests.length + jobIds.length;
  if (items === 0) return claimed > 1 ? [{ ...batch, mostClaims: Math.floor(claimed / 2) }] : [];
  // The tasks stay ready, and a later round claims them.
  if (claimed > 0) return [{ ...batch, mostClaims: 0 }];
  if (items === 1) return [];
  const jobHalves = halves(jobIds, Math.floor(jobIds.length / 2));
  return halves(requests).map((half, i) => ({
    ...batch,
    shares: [{ workspaceId, requests: half, jobIds: jobHalves[i] ?? [] }],
    mostClaims: 0,
  }));
}
