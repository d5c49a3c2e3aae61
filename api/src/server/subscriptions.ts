import {
  type ArgumentNode,
  createSourceEventStream,
  type ExecutionArgs,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  print,
  separateOperations,
  TypeInfo,
  valueFromASTUntyped,
  visit,
  visitWithTypeInfo,
} from 'graphql';
import { Gauge } from 'prom-client';
import { limitExceeded } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import type { Access, Context } from '../workspaces/access/access';
import type { ClientSocket } from './client-socket';
import { isUnavailable } from './errors';
import type { Operation, Variables } from './operations';

/** How many events are executed concurrently, so that their loaders can batch queries. */
const READ_AHEAD = 64;

export interface Subscriber {
  id: string;
  client: ClientSocket;
  operation: Operation;
  variables: Variables;
  context: Context;
}

/** An event's payload as JSON, or null if the database was unavailable. */
type Payload = Promise<string | null>;

/**
 * The subscription's workspace, and its query and variables without the cursor. Subscriptions that differ only in their
 * cursor get the same payload for an event.
 */
function parseSubscription(schema: GraphQLSchema, { document, operationName }: ExecutionArgs, variables: Variables) {
  const definition = getOperationAST(document, operationName);
  const { coerced } = getVariableValues(schema, definition?.variableDefinitions ?? [], variables);
  const types = new TypeInfo(schema);
  const values: unknown[] = [];
  let workspace: unknown;
  const withoutCursor = visit(
    separateOperations(document)[definition?.name?.value ?? ''] ?? document,
    visitWithTypeInfo(types, {
      VariableDefinition: () => null,
      Variable: ({ name }) => void values.push([coerced?.[name.value]]),
      Argument({ name, value }: ArgumentNode) {
        if (types.getParentType() !== schema.getSubscriptionType()) return;
        if (name.value === 'workspace') workspace = valueFromASTUntyped(value, coerced);
        return name.value === 'after' ? null : undefined;
      },
    }),
  );
  return { workspace: typeof workspace === 'string' ? workspace : '', selection: [print(withoutCursor), values] };
}

/**
 * What a payload depends on about the subscriber. Some fields, such as whether one may approve, differ for each person.
 * None that a STATUS token may read does, so those tokens can share payloads.
 */
const visibilityOf = ({ workspace, role, scope, actor }: Access) => [
  workspace.id,
  role,
  scope,
  role === 'STATUS' ? null : actor.id,
];

/** A map of reference-counted values. Each is created for its first holder, and dropped when the last releases it. */
function refCounted<T>(create: () => T) {
  const held = new Map<string, { value: T; holders: number }>();
  return (key: string) => {
    const entry = held.get(key) ?? { value: create(), holders: 0 };
    held.set(key, entry);
    return { value: entry.value, holders: ++entry.holders, release: () => --entry.holders || held.delete(key) };
  };
}

/** Starts subscriptions. An event is executed and serialised once for all the subscribers who get the same payload. */
export function createSubscriptions({ metrics }: Pick<Runtime, 'metrics'>, schema: GraphQLSchema) {
  const acquirePayloadCache = refCounted(() => new WeakMap<object, Payload>());
  const acquireQuotaCount = refCounted(() => null);
  const open = new Gauge({ name: 'belfry_subscriptions', help: 'Open subscriptions.', registers: [metrics] });

  /** Counts a subscriber against its quota. Returns the cache of payloads that it shares, and how to unregister it. */
  async function register(args: ExecutionArgs, { variables, context }: Subscriber) {
    const { workspace, selection } = parseSubscription(schema, args, variables);
    const key = workspace || context.tokenWorkspaceId;
    const access = key ? await context.enter(key) : undefined;
    // Roles that cannot read the workspace are counted apart, so that board viewers cannot use up members' quota.
    const group = access?.may('read') ? 'members' : access?.role;
    const quotaCount = acquireQuotaCount(`${access?.workspace.id} ${group}`);
    const quota = access?.workspace.quotas?.subscriptions ?? Number.POSITIVE_INFINITY;
    if (quotaCount.holders > quota) {
      quotaCount.release();
      throw limitExceeded(`This workspace may have ${quota} subscriptions open.`);
    }
    const shared = acquirePayloadCache(JSON.stringify([access ? visibilityOf(access) : context.actor?.id, selection]));
    open.inc();
    return {
      payloads: shared.value,
      unregister() {
        open.dec();
        quotaCount.release();
        shared.release();
      },
    };
  }

  async function deliver(
    args: ExecutionArgs,
    subscriber: Subscriber,
    source: AsyncIterator<unknown>,
    ended: () => boolean,
  ) {
    const { id, client, operation, variables, context } = subscriber;
    const { payloads, unregister } = await register(args, subscriber);
    const head = `{"id":${JSON.stringify(id)},"type":"next","payload":`;

    async function render(event: unknown): Payload {
      const result = await operation.execute(variables, context, event);
      if (!isUnavailable(result.errors)) return JSON.stringify(result);
      if (event instanceof Object) payloads.delete(event);
      return null;
    }
    function renderOnce(event: unknown): Payload {
      if (!(event instanceof Object)) return render(event);
      const text = payloads.get(event) ?? render(event);
      payloads.set(event, text);
      return text;
    }
    const send = (text: string | null) => {
      if (ended()) return;
      return text === null ? client.tryAgainLater() : client.send(`${head}${text}}`);
    };

    let sent: Promise<void> = Promise.resolve();
    try {
      for (let count = 1; !ended(); count++) {
        const { done, value } = await source.next();
        if (done) break;
        const text = renderOnce(value);
        sent = sent.then(() => text).then(send);
        if (count % READ_AHEAD === 0) await sent;
      }
    } finally {
      unregister();
      await sent;
    }
  }

  /**
   * graphql-ws would serialise each event again for every subscriber. So events are written straight to the socket, and
   * the iterator that graphql-ws gets yields nothing: it only reports how the subscription ended.
   */
  return (args: ExecutionArgs, subscriber: Subscriber): AsyncIterableIterator<never> => {
    let ended = false;
    let source: AsyncIterator<unknown> | undefined;
    const end = async () => {
      ended = true;
      await source?.return?.();
      return { done: true, value: undefined } as const;
    };
    return {
      async next() {
        try {
          const stream = await createSourceEventStream({ ...args, contextValue: subscriber.context });
          if (!(Symbol.asyncIterator in stream)) throw new AggregateError(stream.errors ?? []);
          source = stream[Symbol.asyncIterator]();
          await deliver(args, subscriber, source, () => ended);
        } finally {
          await end();
        }
        return { done: true, value: undefined };
      },
      return: end,
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  };
}
