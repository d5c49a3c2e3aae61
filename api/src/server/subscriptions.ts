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
import { createShares } from '../runtime/meter/shares';
import type { Runtime } from '../runtime/runtime';
import type { Access, Context } from '../workspaces/access/access';
import type { ClientSocket } from './client-socket';
import { isUnavailable } from './errors';
import type { Answer, Executable } from './execution/answer';
import { between, type Text } from './execution/text';
import type { Variables } from './operations';

/** How many events are executed at once, so that their loaders can batch queries; and about how much text those may make. */
const READ_AHEAD = { events: 64, characters: 32 * 1024 };
const SENT_IN_SLICE = 8;
/** Of all subscriptions together. One workspace's get half. */
const EVENTS_AT_ONCE = 1024;
/** Small payloads are kept for subscribers that come to their events later, until there are this many characters. */
const MOST_KEPT = 8 * 1024 * 1024;
const KEPT_OVERHEAD = 300;
/** A subscription keeps its parsed query and its variables. Those that keep more than is usual share a fixed amount. */
const KEEPING = { usual: 200 * 1024, inAll: 128 * 1024 * 1024, perCharacter: 100 };

export interface Subscriber {
  id: string;
  client: ClientSocket;
  operation: Executable;
  variables: Variables;
  context: Context;
}

export const sendPayload = ({ id, client }: Subscriber, text: Text) =>
  client.send(between(`{"id":${JSON.stringify(id)},"type":"next","payload":`, text, '}'));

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
function refCounted<K, T>(drop?: (value: T) => void) {
  const held = new Map<K, { value: T; holders: number }>();
  return (key: K, create: () => T) => {
    const entry = held.get(key) ?? { value: create(), holders: 0 };
    held.set(key, entry);
    const release = () => void (--entry.holders === 0 && held.delete(key) && drop?.(entry.value));
    return { value: entry.value, holders: ++entry.holders, release };
  };
}

/** The subscribers who get the same payload for an event. It holds their large payloads, each for as long as it is being sent. */
const newAudience = () => refCounted<unknown, Promise<Answer>>(async (answer) => (await answer).release());
type Audience = ReturnType<typeof newAudience>;

/** Starts subscriptions. An event is executed and serialised once for all the subscribers who get the same payload. */
export function createSubscriptions({ meter, metrics }: Pick<Runtime, 'meter' | 'metrics'>, schema: GraphQLSchema) {
  const joinAudience = refCounted<string, Audience>();
  const acquireQuotaCount = refCounted<string, null>();
  const executions = createShares(EVENTS_AT_ONCE, meter);
  const room = createShares(KEEPING.inAll, meter);
  let kept = { characters: 0, payloads: new WeakMap<object, Map<Audience, Promise<Answer | null>>>() };
  const open = new Gauge({ name: 'belfry_subscriptions', help: 'Open subscriptions.', registers: [metrics] });

  /** Counts a subscriber against its quota. Returns its audience, and how to unregister it. */
  async function register(args: ExecutionArgs, { variables, context }: Subscriber) {
    await meter.slice(context.account());
    const { workspace, selection } = parseSubscription(schema, args, variables);
    const key = workspace || context.tokenWorkspaceId;
    const access = key ? await context.enter(key) : undefined;
    // Roles that cannot read the workspace are counted apart, so that board viewers cannot use up members' quota.
    const group = access?.may('read') ? 'members' : access?.role;
    const quotaCount = acquireQuotaCount(`${access?.workspace.id} ${group}`, () => null);
    const quota = access?.workspace.quotas?.subscriptions ?? Number.POSITIVE_INFINITY;
    if (quotaCount.holders > quota) {
      quotaCount.release();
      throw limitExceeded(`This workspace may have ${quota} subscriptions open.`);
    }
    const bytes = (args.document.loc?.end ?? 0) * KEEPING.perCharacter + JSON.stringify(variables).length * 20;
    const holding = room.open(context.account());
    if (bytes > KEEPING.usual && !holding.resize(bytes)) {
      quotaCount.release();
      throw limitExceeded("A workspace's subscriptions with long queries take at most 64 MB. Shorten or close some.");
    }
    const visibility = access ? visibilityOf(access) : context.actor?.id;
    const shared = joinAudience(JSON.stringify([visibility, selection]), newAudience);
    open.inc();
    return {
      audience: shared.value,
      unregister() {
        open.dec();
        quotaCount.release();
        holding.release();
        shared.release();
      },
    };
  }

  /** Null if it is not small. */
  function smallPayload({ operation, context }: Subscriber, audience: Audience, event: unknown) {
    const render = () => executions.hold(context.account(), 1, () => operation.answerIfSmall(event));
    if (!(event instanceof Object)) return render();
    const known = kept.payloads.get(event)?.get(audience);
    if (known) return known;
    if (kept.characters > MOST_KEPT) kept = { characters: 0, payloads: new WeakMap() };
    const ofEvent = kept.payloads.get(event) ?? new Map();
    const payload = render().then((answer) => {
      kept.characters += KEPT_OVERHEAD + (answer?.text.length ?? 0);
      if (isUnavailable(answer?.errors)) ofEvent.delete(audience);
      return answer;
    });
    kept.payloads.set(event, ofEvent.set(audience, payload));
    return payload;
  }

  async function deliver(
    args: ExecutionArgs,
    subscriber: Subscriber,
    source: AsyncIterator<unknown>,
    ended: () => boolean,
  ) {
    const { client, operation, context } = subscriber;
    const { audience, unregister } = await register(args, subscriber);
    let readAhead = 1;

    function send({ text, errors }: Answer) {
      const fitting = typeof text === 'string' ? READ_AHEAD.characters / text.length : 1;
      readAhead = Math.min(fitting, readAhead + 1, READ_AHEAD.events);
      if (!ended()) return isUnavailable(errors) ? client.tryAgainLater() : sendPayload(subscriber, text);
    }
    /** It is made only when its turn to be sent has come, so that it never holds memory that an earlier one waits for. */
    async function sendLarge(event: unknown) {
      if (ended()) return;
      const { value, release } = audience(event, () => operation.answer(event));
      await value.then(send).finally(release);
    }

    let sent: Promise<void> = Promise.resolve();
    try {
      for (let ahead = 1; !ended(); ahead++) {
        const { done, value } = await source.next();
        if (done) break;
        const small = smallPayload(subscriber, audience, value);
        // Thousands of subscribers may be waiting for this one payload.
        const ready =
          ahead % SENT_IN_SLICE === 1 ? () => small.finally(() => meter.slice(context.account())) : () => small;
        sent = sent.then(ready).then((answer) => (answer ? send(answer) : sendLarge(value)));
        if (ahead < readAhead) continue;
        await sent;
        ahead = 0;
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
