import { acknowledge } from './acknowledge';
import { address } from './address';
import { busyAt } from './busy';
import { noteDelivery } from './delivered';
import { resolveLonePages } from './follow-ups';
import { belowThreshold, calmAt, close, closeIfCalm, join, open, recover } from './incidents';
import { signalsOf } from './match';
import { nextLooks, paceEvent, paceIncident } from './pace';
import { routesOf } from './routes';
import { hasIncidents } from './rule';
import { begin, forget, peek, ruleOf, type Step, touch } from './step';
import type { Track } from './track';
import { tryRule } from './trial';
import type { Cause, Decided, Occurrence, Rule, Signal, Situation } from './types';

/**
 * The one decision: what an occurrence does to a job's incidents, who is told, and why the others are not. It reads
 * nothing but its arguments and changes none of them. An event passes these stages:
 *
 * 1. match.ts: what it means to each rule.
 * 2. incidents.ts: whether that opens, joins or closes an incident.
 * 3. routes.ts and pace.ts: where each action leads, and whether limits, silences, acknowledgements and throttles let it send.
 * 4. address.ts: for each destination, its strategy, a root cause, and once to an address.
 */
export function decide(situation: Situation, tracks: readonly Track[], occurrence: Occurrence): Decided {
  const step = begin(situation, tracks);
  react(step, occurrence);
  if (step.intents.length > 0) address(step);
  resolveLonePages(step);
  for (const [track, rule] of step.touched) track.wakeAt = nextWake(step, rule, track);
  return step;
}

function react(step: Step, occurrence: Occurrence) {
  switch (occurrence.type) {
    case 'delivered':
      return noteDelivery(step, occurrence.record);
    case 'acknowledged':
      return acknowledge(step, occurrence);
    case 'manual':
      return tryRule(step, occurrence);
    case 'closed':
      return closeByHand(step, occurrence);
    case 'retired':
      return retire(step, occurrence);
    case 'due':
      return wake(step);
    default:
      for (const rule of step.situation.rules)
        for (const signal of signalsOf(step, rule, occurrence)) follow(step, rule, signal);
  }
}

function suppress(step: Step, rule: Rule, cause: Cause, reason: string) {
  const hold = { status: 'SUPPRESSED', reason } as const;
  for (const route of routesOf(step.situation, rule, cause))
    step.intents.push({ rule, route, kind: 'ALERT', cause, track: null, incident: null, hold });
}

function follow(step: Step, rule: Rule, signal: Signal) {
  if (signal.type === 'recover') return recover(step, rule, signal);
  if (signal.type === 'exclude') return suppress(step, rule, signal.cause, signal.reason);
  const track = touch(step, rule, signal.subject);
  if (!hasIncidents(rule.type)) return paceEvent(step, rule, track, signal.cause);
  closeIfCalm(step, rule, track);
  const tooFew = belowThreshold(rule, track, signal.cause);
  if (tooFew) return suppress(step, rule, signal.cause, tooFew);
  if (track.incident) join(step, rule, track, track.incident, signal);
  else open(step, rule, track, signal);
  paceIncident(step, rule, track, true);
}

function wake(step: Step) {
  for (const known of step.tracks) {
    const { ruleId, subject, wakeAt, incident } = known;
    if (wakeAt === null || wakeAt > step.situation.now) continue;
    const rule = ruleOf(step, ruleId);
    if (!rule) {
      forget(step, known);
      continue;
    }
    const track = touch(step, rule, subject);
    for (const signal of signalsOf(step, rule, { type: 'due' })) follow(step, rule, signal);
    closeIfCalm(step, rule, track);
    if (incident) paceIncident(step, rule, track, false);
  }
}

function closeByHand(step: Step, { ruleId, subject, by, reason }: Extract<Occurrence, { type: 'closed' }>) {
  const rule = ruleOf(step, ruleId);
  if (!rule || !peek(step, rule, subject)?.incident) return;
  const text = reason ? `Closed by hand: ${reason}` : 'Closed by hand.';
  close(step, rule, touch(step, rule, subject), {
    text,
    by,
    cause: { happened: `had its incident closed by ${by}`, run: null },
  });
}

function retire(step: Step, { ruleId, reason }: Extract<Occurrence, { type: 'retired' }>) {
  const retiring = () => step.tracks.filter((track) => ruleId === null || track.ruleId === ruleId);
  for (const track of retiring()) {
    const rule = ruleOf(step, track.ruleId);
    if (rule) close(step, rule, touch(step, rule, track.subject), { text: reason, cause: null });
  }
  for (const track of retiring()) forget(step, track);
}

function nextWake(step: Step, rule: Rule, track: Track): number | null {
  const instants = [
    track.incident && calmAt(track.incident),
    rule.enabled ? busyAt(step, rule, track) : null,
    ...nextLooks(step.situation, rule, track),
  ].filter((instant) => instant !== null);
  return instants.length > 0 ? Math.min(...instants) : null;
}
