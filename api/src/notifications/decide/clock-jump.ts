import type { AlertState, Incident, RouteProgress, RouteState } from './alert-state';

const mapValues = <T>(record: Record<string, T>, change: (value: T) => T) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));

/** Moves every instant that starts or ends a length of time. Those that only say when something happened stay. */
export function shiftAlertState(state: AlertState, by: number): AlertState {
  const shift = (instant: number | null) => (instant === null ? null : instant + by);

  const shiftProgress = ({ lastAt, retryAt, inhibition, ...rest }: RouteProgress): RouteProgress => ({
    ...rest,
    lastAt: shift(lastAt),
    retryAt: shift(retryAt),
    inhibition: inhibition && { ...inhibition, checkAt: inhibition.checkAt + by },
  });
  const shiftIncident = (incident: Incident): Incident => ({
    ...incident,
    openedAt: incident.openedAt + by,
    roundAt: incident.roundAt + by,
    lastFailureAt: incident.lastFailureAt + by,
    progress: mapValues(incident.progress, shiftProgress),
  });
  const shiftRoute = ({ ack, deliveredAt, sends, ...rest }: RouteState): RouteState => ({
    ...rest,
    ack: ack && { ...ack, until: shift(ack.until) },
    deliveredAt: shift(deliveredAt),
    sends: sends.map((send) => ({ ...send, at: send.at + by })),
  });

  return {
    ...state,
    wakeAt: shift(state.wakeAt),
    incident: state.incident && shiftIncident(state.incident),
    routes: mapValues(state.routes, shiftRoute),
    openings: state.openings.map((instant) => instant + by),
  };
}
