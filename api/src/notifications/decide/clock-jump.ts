import type { ActionState, Incident, Progress, Track } from './track';

const mapValues = <T>(record: Record<string, T>, change: (value: T) => T) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));

/** Moves every instant that starts or ends a length of time. Those that only say when something happened stay. */
export function shiftAlertState(state: Track, by: number): Track {
  const shift = (instant: number | null) => (instant === null ? null : instant + by);

  const shiftProgress = ({ lastAt, retryAt, owed, ...rest }: Progress): Progress => ({
    ...rest,
    lastAt: shift(lastAt),
    retryAt: shift(retryAt),
    owed: owed && { ...owed, lookAt: owed.lookAt + by },
  });
  const shiftIncident = (incident: Incident): Incident => ({
    ...incident,
    openedAt: incident.openedAt + by,
    roundAt: incident.roundAt + by,
    lastFailureAt: incident.lastFailureAt + by,
    progress: mapValues(incident.progress, shiftProgress),
  });
  const shiftAction = ({ ack, deliveredAt, sends, ...rest }: ActionState): ActionState => ({
    ...rest,
    ack: ack && { ...ack, until: shift(ack.until) },
    deliveredAt: shift(deliveredAt),
    sends: sends.map((send) => ({ ...send, at: send.at + by })),
  });

  return {
    ...state,
    wakeAt: shift(state.wakeAt),
    incident: state.incident && shiftIncident(state.incident),
    actions: mapValues(state.actions, shiftAction),
    openings: state.openings.map((instant) => instant + by),
  };
}
