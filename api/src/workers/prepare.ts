import { withSharedBudget } from '../definition/expressions/cost';
import { workerKindOf } from '../definition/kinds/table';
import { referencedSecrets } from '../definition/references';
import type { RunsApp } from '../runs/feature';
import type { Assignment } from '../runs/types';
import type { Shares } from '../runtime/meter/shares';
import type { Secrets } from '../workspaces/feature';
import { type Order, roughSize } from './orders';
import type { WithRetries } from './retries';

/** An order of up to this many characters is sent without a share of `largeOrders`. */
const SMALL_ORDER = 4096;

export interface PreparingApp extends RunsApp {
  withRetries: WithRetries;
  /** Bytes for orders that this server keeps until the far side has taken them. */
  largeOrders: Shares;
}

/** What preparing reads and sets of an attempt. */
export interface Preparation {
  key: string;
  stage: 'preparing' | 'running' | 'over';
  secrets?: Secrets;
  /** Gives back the share that a large order holds, once this server no longer keeps the order. */
  releaseOrder?(): void;
}

function loadSecretsAndScript(app: PreparingApp, entry: Preparation, { workspaceId, definition, scripts }: Assignment) {
  const name = workerKindOf(definition).script?.(definition);
  const usesSecrets = referencedSecrets(definition).length > 0;
  if (!name && !usesSecrets) return undefined;
  return app.withRetries(async () => {
    if (usesSecrets) entry.secrets = await app.workspaces.secrets(workspaceId, true);
    return name && app.jobs.scriptSource(workspaceId, name, scripts[name] ?? 0);
  });
}

/**
 * Fills in the task's expressions in a slice, and sends its order unless it has been stopped. A large order that finds
 * no room is made again once there is some, so that it takes none while it waits.
 */
export async function prepareOrder(
  app: PreparingApp,
  entry: Preparation,
  assignment: Assignment,
  send: (order: Order) => void,
) {
  const { workspaceId, task, attempt, definition, scope, retriesLeft } = assignment;
  const script = (await loadSecretsAndScript(app, entry, assignment)) ?? '';
  const seen = entry.secrets ? { ...scope, secrets: entry.secrets.values } : scope;
  let holding: ReturnType<Shares['open']> | undefined;

  /** Returns the order's size if there is no room for it. */
  function trySending(): number | undefined {
    if (entry.stage !== 'preparing') return void holding?.release();
    const work = withSharedBudget(() =>
      workerKindOf(definition).prepare(definition, { scope: seen, task, attempt, script }),
    );
    const size = holding ? 0 : roughSize(work);
    if (size > SMALL_ORDER) {
      holding = app.largeOrders.open(workspaceId);
      entry.releaseOrder = holding.release;
      if (!holding.resize(size)) return size;
    }
    entry.stage = 'running';
    send({ key: entry.key, work, timeout: definition.timeout, retriesLeft });
  }

  await app.meter.slice(workspaceId);
  const size = trySending();
  if (size === undefined) return;
  await holding?.waitFor(size);
  await app.meter.slice(workspaceId);
  trySending();
}
