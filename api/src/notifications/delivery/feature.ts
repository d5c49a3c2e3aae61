import type { Transaction } from '@belfry/db';
import type { RunsApp } from '../../runs/feature';
import type { Destinations, Drop, NewRecord, RecordRow } from './types';

export interface Delivery {
  /** Read afresh, in a fixed number of statements: call it once for a batch of decisions. */
  destinations(tx: Transaction, workspaceId: string): Promise<Destinations>;
  /**
   * Inserts the records, in order, then applies the drops. It appends their events. The delivery of the PENDING ones starts after the commit.
   */
  write(tx: Transaction, workspaceId: string, records: NewRecord[], drops?: Drop[]): Promise<RecordRow[]>;
  /** Has the outbox look at the addresses of these records, once `tx` has committed. */
  wake(tx: Transaction, rows: Pick<RecordRow, 'workspaceId' | 'address' | 'medium'>[]): void;
}

export interface DeliveryApp extends RunsApp {
  delivery: Delivery;
}
