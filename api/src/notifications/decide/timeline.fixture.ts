import type { Actor, RuleAction } from '@belfry/db';
import { DAY, HOUR } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import type { Pieces } from '../../runtime/meter/pacer';
import type { Destination, Destinations, Person } from '../delivery/types';
import { ackStateOf, mainAlertState, routeStateOf } from './alert-state';
import type { RunFacts } from './cause';
import { mainRoute } from './routes';
import { contextOf, decideNext, dependenciesOf, type WorkspaceSnapshot } from './snapshot';
import type { Acknowledgement, Decision, JobFacts, Occurrence, Rule, Silence, TimelineEntry } from './types';

const MIDNIGHT = Date.parse('2027-01-04T00:00:00Z');

/** `HH:MM`, where hours past 23 are on the following days. */
export function time(text: string): number {
  const [hours = 0, minutes = 0] = text.split(':').map(Number);
  return MIDNIGHT + (hours * 60 + minutes) * 60_000;
}

const clockOf = (at: number) =>
  `${String(Math.floor((at - MIDNIGHT) / HOUR)).padStart(2, '0')}:${new Date(MIDNIGHT + ((at - MIDNIGHT) % DAY)).toISOString().slice(14, 16)}`;

export function finish<T>(work: Pieces<T>): T {
  for (let result = work.next(); ; result = work.next()) if (result.done) return result.value;
}

export const member = (name: string): Actor => ({ kind: 'member', id: name, name });

const destination = (name: string, more?: Partial<Destination>): Destination => ({
  ...{ name, address: name, medium: 'WEBHOOK', sendOn: 'ALL' },
  ...{ channelId: null, scheme: null, userId: null, recipient: null, unreachable: null },
  ...more,
});

function person(email: string, admin = false): Person {
  const by = (medium: Destination['medium'], unreachable: string | null = null) =>
    destination(`${email}/${medium}`, { medium, unreachable });
  const noNumber = `${email} has no confirmed number.`;
  const reach = { INBOX: by('INBOX'), EMAIL: by('EMAIL'), SMS: by('SMS', noNumber), PHONE: by('PHONE', noNumber) };
  return { userId: email, email, admin, reach };
}

function directory(): Destinations {
  const [chat, mail, index] = [destination('chat'), destination('mail'), destination('index', { medium: 'INDEX' })];
  const others = [
    destination('pager', { medium: 'PAGERDUTY', sendOn: 'FAILURE' }),
    destination('alias', { address: 'chat' }),
    destination('cheers', { sendOn: 'SUCCESS' }),
  ];
  return {
    defaultThrottle: 0,
    channels: new Map([chat, mail, index, ...others].map((channel) => [channel.name, channel])),
    topics: new Map([
      ['team', [chat, mail]],
      ['archive', [mail, index]],
      ['empty', []],
    ]),
    members: new Map([person('ana'), person('bo'), person('cy', true)].map((one) => [one.email, one])),
    administrators: [person('root', true)],
  };
}

/** An action that is named after the channel or topic that it leads to. */
export const to = (name: string, more?: Partial<RuleAction>): RuleAction => ({
  name,
  channel: directory().channels.has(name) ? name : null,
  topic: directory().topics.has(name) ? name : null,
  ...{ owner: null, throttle: null, everyFailure: null, escalateAfter: null },
  ...more,
});

export const ruleWith = (more: Partial<Rule>, index = 0): Rule => ({
  ...{ id: `rule-${index}`, name: `rule-${index}`, jobId: null, type: 'ABNORMAL', enabled: true, maxNotifications: 1 },
  ...{
    minIntervalMinutes: null,
    repeatAfter: null,
    throttle: null,
    afterFailures: null,
    dueBy: null,
    warnEarly: false,
  },
  ...{
    longerThan: null,
    waitingFor: null,
    ignoreTimeouts: false,
    ignoreOwn: false,
    sendResolved: false,
    message: null,
  },
  actions: [to('chat')],
  ...more,
});

export const FAILED: Notice = { type: 'failed', task: 'work', attempt: 1, reason: 'It broke.', timedOut: false };
export const ENDED: Notice = { type: 'ended', repaired: false };

/** A workspace on a clock of its own, starting at 02:00. Its job is `load`, and `report` waits for that. */
export function timeline(...rules: Partial<Rule>[]) {
  let now = time('02:00');
  let count = 0;
  const newId = () => String(++count).padStart(6, '0');
  const silences: Silence[] = [];
  const links = [
    { id: 'load', name: 'load', after: [], paused: false },
    { id: 'report', name: 'report', after: ['load'], paused: false },
  ];
  const all = rules.map(ruleWith);
  const snapshot: WorkspaceSnapshot = {
    rules: all,
    silences,
    destinations: directory(),
    dependencies: dependenciesOf(links),
    alertStates: new Map(),
    newId,
  };
  const facts: Omit<JobFacts, 'id' | 'name'> = {
    tags: ['etl'],
    owner: 'ana',
    executor: member('ana'),
    updatedBy: member('bo'),
    schedule: '0 * * * *',
    continuous: false,
  };
  const records: (Decision & { at: number; job: string })[] = [];
  const entries: (TimelineEntry & { at: number })[] = [];
  const options = { deliversAtOnce: true };

  function see(occurrence: Occurrence, job = 'load') {
    const decided = finish(
      decideNext(snapshot, contextOf(snapshot, { ...facts, id: job, name: job }, now), occurrence),
    );
    const added = decided.decisions.map((decision) => ({ ...decision, at: now, job }));
    records.push(...added);
    entries.push(...decided.entries.map((entry) => ({ ...entry, at: now })));
    for (const { incidentId, actionNames, status } of decided.drops)
      for (const record of records) {
        const dropped = record.incident?.id === incidentId && (actionNames?.includes(record.action) ?? true);
        if (dropped && record.kind === 'REMINDER' && record.status === 'PENDING') record.status = status;
      }
    if (options.deliversAtOnce) deliver('SENT');
    return added;
  }

  /** Ends the delivery of everything that is on its way. */
  function deliver(status: 'SENT' | 'FAILED') {
    const pending = records.filter((record) => record.status === 'PENDING');
    for (const record of pending) record.status = status;
    for (const { id, kind, at, manual, rule, action, job, incident, target } of pending) {
      const whose = { ruleId: rule.id, actionName: action, jobId: job, incidentId: incident?.id ?? null };
      const record = {
        id,
        kind,
        createdAt: at,
        manual,
        ...whose,
        address: target.address ?? null,
        reason: 'Refused.',
        status,
        at: now,
      };
      finish(
        decideNext(snapshot, contextOf(snapshot, { ...facts, id: job, name: job }, now), { type: 'delivered', record }),
      );
    }
  }

  function moveTo(instant: number) {
    for (let rounds = 0; ; rounds++) {
      const wakes = [...snapshot.alertStates].flatMap(([job, alertStates]) =>
        alertStates.map(({ wakeAt }) => ({ job, at: wakeAt ?? Infinity })),
      );
      const [first] = wakes.filter(({ at }) => at <= instant).sort((one, other) => one.at - other.at);
      if (!first) break;
      if (first.at > now) rounds = 0;
      if (rounds > 1000) throw new Error('An alert state stays due however often it is woken.');
      now = Math.max(now, first.at);
      see({ type: 'due' }, first.job);
    }
    now = instant;
  }

  /** As after a change to a rule or silence. */
  function reconsider() {
    for (const [job, alertStates] of snapshot.alertStates)
      snapshot.alertStates.set(
        job,
        alertStates.map((alertState) => ({ ...alertState, wakeAt: now })),
      );
    moveTo(now);
  }

  const run = (more?: Partial<RunFacts>): RunFacts => ({
    id: newId(),
    trigger: 'MANUAL',
    state: 'RUNNING',
    reason: null,
    scheduledFor: null,
    countsUntil:
      more?.trigger === 'TEST' || more?.trigger === 'BACKFILL' ? null : (more?.scheduledFor ?? now) + HOUR - 1,
    backfillId: null,
    createdAt: now,
    ...more,
  });
  const ending = (state: RunFacts['state'], notices: Notice[]) => (more?: Partial<RunFacts>, job?: string) => {
    const ended = { ...run(more), state };
    see({ type: 'run', run: ended, notices }, job);
    return ended;
  };

  const self = {
    ...{ snapshot, rules: all, job: facts, options, records, entries, see, deliver, moveTo, reconsider, run },
    now: () => now,
    at(text: string) {
      moveTo(time(text));
      return self;
    },
    fail: ending('FAILED', [FAILED, ENDED]),
    succeed: ending('SUCCESS', [ENDED]),
    repair: ending('SUCCESS', [{ type: 'ended', repaired: true }]),
    acknowledge: (more?: Partial<Acknowledgement>) =>
      see({ type: 'acknowledged', ruleId: 'rule-0', subject: null, actions: null, duration: null, by: 'bo', ...more }),
    silence(until: string, more?: Partial<Silence>) {
      silences.push({
        jobs: [],
        tags: [],
        startsAt: now,
        endsAt: time(until),
        hold: false,
        comment: 'Planned.',
        ...more,
      });
    },
    /** Each record as "HH:MM STATUS destination", and its kind unless it is an alert. */
    story: () =>
      records.map(
        ({ at, status, target, kind }) =>
          `${clockOf(at)} ${status} ${target.name}${kind === 'ALERT' ? '' : ` ${kind}`}`,
      ),
    sent: () => records.filter(({ status }) => status === 'SENT').map(({ at }) => clockOf(at)),
    history: () => entries.map(({ at, kind }) => `${clockOf(at)} ${kind}`),
    open: (job = 'load') => (snapshot.alertStates.get(job) ?? []).flatMap(({ incident }) => incident ?? []),
    state: (action: string, ruleId = 'rule-0') =>
      routeStateOf(mainAlertState(snapshot.alertStates.get('load') ?? [], ruleId), mainRoute(action)),
    ackState: (action: string, ruleId?: string) => ackStateOf(self.state(action, ruleId), now),
  };
  return self;
}
