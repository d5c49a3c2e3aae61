import { MINUTE } from '../../definition/duration';
import type { Destination } from '../delivery/types';
import { holdOf } from './holds';
import { type IncidentRoute, planRoute } from './plan-route';
import type { Step } from './step';
import { isBackfill, progressOf, setProgress, type Track } from './track';
import type { Place, Situation } from './types';

/** How often a job looks whether the cause that it was grouped under still stands. */
const LOOK_EVERY = 5 * MINUTE;

export const mailboxesOf = ({ mailboxes, address }: Destination) => mailboxes ?? [address];

function hasBeenTold({ subject, incident }: Track, destination: Destination): boolean {
  if (!incident || isBackfill(subject)) return false;
  const told = incident.told.flatMap((one) => (one.status === 'FAILED' ? [] : mailboxesOf(one.destination)));
  return mailboxesOf(destination).every((mailbox) => told.includes(mailbox));
}

/** The name of an upstream job whose open incident the destination knows of. */
export const rootAt = ({ upstream }: Situation, destination: Destination) =>
  upstream().find(({ tracks }) => tracks.some((track) => hasBeenTold(track, destination)))?.name;

export const owedTo = (places: Place[], now: number, uncovered = false) =>
  places.length > 0 ? { names: places.map(({ name }) => name), lookAt: now + LOOK_EVERY, uncovered } : null;

/**
 * Sends the alert that an upstream incident inhibited, once that incident no longer covers one of its destinations. It
 * takes two such checks in a row, so that the jobs which the upstream recovery starts have time to recover too.
 */
export function checkUpstream(step: Step, subject: IncidentRoute) {
  const { situation } = step;
  const { rule, track, incident, route } = subject;
  const { owed } = progressOf(incident, route.key);
  if (!owed) return;
  const places = route.places.filter(
    (place): place is Destination => place.address !== undefined && owed.names.includes(place.name),
  );
  const uncovered = places.some((place) => !rootAt(situation, place));
  setProgress(incident, route.key, { owed: owedTo(places, situation.now, uncovered) });
  if (!uncovered || !owed.uncovered) return;

  // Nobody on this route has heard of the incident, so it starts from its first message.
  if (!incident.told.some((told) => told.route === route.key))
    return setProgress(incident, route.key, { sent: 0, lastAt: null, owed: null });
  // A reminder that is due now reaches them anyway.
  if (holdOf(situation, rule, track, route) || planRoute(situation, subject, false).do === 'send') return;
  const { cause } = incident;
  step.intents.push({ ...subject, route: { ...route, places }, kind: 'ALERT', cause, hold: null, belated: true });
}
