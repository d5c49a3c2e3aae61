import { cacheExchange, type UpdateResolver } from '@urql/exchange-graphcache';

/** A workspace is known by the slug that a query asks for, so no query needs its id. */
const keyOf = (type: string | symbol) => (data: { id?: string }) => (type !== 'Workspace' && data.id) || null;

/** Each pause in typing asks about another text, and only the last answer is worth keeping. */
const dropEarlierChecks: UpdateResolver = (_result, _args, cache, { parentFieldKey }) => {
  for (const { fieldName, fieldKey } of cache.inspectFields('Query'))
    if (fieldName === 'checkDefinition' && fieldKey !== parentFieldKey) cache.invalidate('Query', fieldKey);
};

type RunEvent = { runStatus: { run?: { id: string; trigger?: string; job?: { id: string } } } };

/** Puts a new run among its job's recent ones, if the event describes both. Ids sort by age. */
const addRecentRun: UpdateResolver<RunEvent> = ({ runStatus: { run } }, _args, cache) => {
  if (!run?.job || !run.trigger) return;
  const job = { __typename: 'Job', id: run.job.id };
  for (const { fieldName, fieldKey, arguments: args } of cache.inspectFields(job)) {
    if (fieldName !== 'recentRuns' || (args?.regular && ['TEST', 'BACKFILL'].includes(run.trigger))) continue;
    const keys = new Set([`Run:${run.id}`, ...(cache.resolve(job, fieldKey) as string[])]);
    cache.link(job, fieldName, args, [...keys].sort().reverse().slice(0, Number(args?.first)));
  }
};

/** Whatever has an id is kept once, so a mutation's result or an event changes it in every part of the page. */
export const cache = cacheExchange({
  keys: new Proxy({}, { get: (_, type) => keyOf(type) }),
  updates: { Query: { checkDefinition: dropEarlierChecks }, Subscription: { runStatus: addRecentRun } },
});
