import type { Database } from '@belfry/db';
import type { Router } from 'express';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Alarms } from './alarms';
import type { Meter } from './meter/meter';
import type { ServerClock } from './server-clock';
import type { Settings } from './settings';
import type { Supervisor } from './supervisor';
import type { Suspensions } from './suspensions';

type Hook = () => void | Promise<void>;

export interface Lifecycle {
  /** Runs once every feature exists, in the order of registration. */
  onStart(hook: Hook): void;
  /** Runs first at shutdown, while the API still answers: stop taking work, and finish what is in hand. */
  onDrain(hook: Hook): void;
  /** Runs at shutdown in the reverse order of registration, before the database closes. */
  onStop(hook: Hook): void;
  /** For tests: `hook` catches up with all background work that is due, such as unread events. */
  onSettle(hook: Hook): void;
}

/** What every feature is given. */
export interface Runtime {
  settings: Settings;
  clock: ServerClock;
  log: Logger;
  database: Database;
  alarms: Alarms;
  lifecycle: Lifecycle;
  supervisor: Supervisor;
  meter: Meter;
  suspensions: Suspensions;
  metrics: Registry;
  /** For plain HTTP endpoints beside `/graphql`. */
  routes: Router;
}
