import type { Tenant } from './tenant';

/** The costliest use that one untrusted workspace can make of some feature, within every quota and stated limit. */
export interface Workload {
  /** How it is chosen on the command line. */
  name: string;
  /** What the tenant does at full size, as the benchmark's row says it. */
  what: string;
  /** Prepares a fresh workspace through the public API. This part is not measured. */
  setUp(tenant: Tenant): Promise<Load>;
}

export interface Load {
  /** Sets the work going. It is measured, and the seconds of the trial count from its end. */
  start?(): Promise<unknown>;
  /** Called over and over, one call at a time, until the seconds are up. At the small scale, three times. */
  repeat?(round: number): Promise<unknown>;
  /** How much of the work that was accepted has finished. It throws if any of it went wrong. */
  progress(): Promise<Progress>;
}

export interface Progress {
  done: number;
  of: number;
}
