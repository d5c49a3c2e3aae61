import { withSharedBudget } from '../definition/expressions/cost';
import { workerKindOf } from '../definition/kinds/table';
import { referencedSecrets } from '../definition/references';
import type { RunsApp } from '../runs/feature';
import type { Assignment } from '../runs/types';
import type { createSliceQueue } from '../runtime/meter/pacer';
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
  inSlice: ReturnType<typeof createSliceQueue>;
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
export function prepareOrder(
  app: PreparingApp,
  entry: Preparation,
  assignment: Assignment,
  send: (order: Order) => void,
  fail: (error: unknown) => void,
) {
  const { workspaceId, task, attempt, definition, scope, retriesLeft } = assignment;

  function trySending(script: string, held?: ReturnType<Shares['open']>) {
    if (entry.stage !== 'preparing') return held?.release();
    const seen = entry.secrets ? { ...scope, secrets: entry.secrets.values } : scope;
    const work = withSharedBudget(() =>
      workerKindOf(definition).prepare(definition, { scope: seen, task, attempt, script }),
    );
    const size = held ? 0 : roughSize(work);
    if (size > SMALL_ORDER) {
      const holding = app.largeOrders.open(workspaceId);
      entry.releaseOrder = holding.release;
      if (!holding.resize(size)) return void holding.waitFor(size).then(() => sendInSlice(script, holding));
    }
    entry.stage = 'running';
    send({ key: entry.key, work, timeout: definition.timeout, retriesLeft });
  }

  function sendInSlice(script = '', held?: ReturnType<Shares['open']>) {
    app.inSlice(workspaceId, () => {
      try {
        trySending(script, held);
      } catch (error) {
        fail(error);
      }
    });
  }

  const loading = loadSecretsAndScript(app, entry, assignment);
  if (loading) loading.then(sendInSlice, fail);
  else sendInSlice();
}
