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
import { isUnavailable } from './errors';
import type { Operation, Variables } from './operations';
import type { Peer } from './peer';

/** So many events are executed side by side, which lets their loaders share statements. */
const READ_AHEAD = 64;

export interface Subscriber {
  id: string;
  peer: Peer;
  operation: Operation;
  variables: Variables;
  context: Context;
}

/** An event's payload as JSON, or null if the database was away. */
type Rendered = Promise<string | null>;

/** Which workspace a subscription is about, and all that decides what it says of an event, which its cursor does not. */
function describe(schema: GraphQLSchema, { document, operationName }: ExecutionArgs, variables: Variables) {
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

/** Some fields, such as whether one may approve, depend on who asks. None that a STATUS token may read does. */
const viewOf = ({ workspace, role, scope, actor }: Access) => [
  workspace.id,
  role,
  scope,
  role === 'STATUS' || actor.id,
];

/** Values that exist while somebody holds them. */
function holdings<T>(create: () => T) {
  const held = new Map<string, { value: T; holders: number }>();
  return (key: string) => {
    const entry = held.get(key) ?? { value: create(), holders: 0 };
    held.set(key, entry);
    return { value: entry.value, holders: ++entry.holders, release: () => --entry.holders || held.delete(key) };
  };
}

/** Starts subscriptions. Subscribers who would be told the same share one execution and one text for each event. */
export function createSubscriptions({ metrics }: Runtime, schema: GraphQLSchema) {
  const holdRenderings = holdings(() => new WeakMap<object, Rendered>());
  const holdSeat = holdings(() => null);
  const open = new Gauge({ name: 'belfry_subscriptions', help: 'Open subscriptions.', registers: [metrics] });

  /** Returns the renderings to share, and the function that gives up the subscriber's place. */
  async function admit(args: ExecutionArgs, { variables, context }: Subscriber) {
    const { workspace, selection } = describe(schema, args, variables);
    const key = workspace || context.tokenWorkspaceId;
    const access = key ? await context.enter(key) : undefined;
    // Viewers of a public board must not be able to take the places of members or workers.
    const seat = holdSeat(`${access?.workspace.id} ${access?.may('read') || access?.role}`);
    const quota = access?.workspace.quotas?.subscriptions ?? Number.POSITIVE_INFINITY;
    if (seat.holders > quota) {
      seat.release();
      throw limitExceeded(`This workspace may have ${quota} subscriptions open.`);
    }
    const shared = holdRenderings(JSON.stringify([access ? viewOf(access) : context.actor?.id, selection]));
    open.inc();
    return {
      renderings: shared.value,
      leave() {
        open.dec();
        seat.release();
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
    const { id, peer, operation, variables, context } = subscriber;
    const { renderings, leave } = await admit(args, subscriber);
    const head = `{"id":${JSON.stringify(id)},"type":"next","payload":`;

    async function render(event: unknown): Rendered {
      const result = await operation.execute(variables, context, event);
      if (!isUnavailable(result.errors)) return JSON.stringify(result);
      if (event instanceof Object) renderings.delete(event);
      return null;
    }
    function renderOnce(event: unknown): Rendered {
      if (!(event instanceof Object)) return render(event);
      const text = renderings.get(event) ?? render(event);
      renderings.set(event, text);
      return text;
    }
    const send = (text: string | null) => {
      if (ended()) return;
      return text === null ? peer.tryAgainLater() : peer.send(`${head}${text}}`);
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
      leave();
      await sent;
    }
  }

  /**
   * graphql-ws would serialise each event again for every subscriber. So the events go straight to the peer, and the
   * iterator that graphql-ws gets yields nothing: it only tells how the subscription ended.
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
