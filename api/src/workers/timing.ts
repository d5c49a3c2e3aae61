/** How long a worker that is shutting down lets its tasks finish. */
export const DRAIN_MS = 30_000;
/** Once the drain is over, how long stopped tasks get to exit and have their results reported. */
export const FINAL_REPORT_MS = 4000;

/** A worker without a heartbeat for this long gets no new work, even if its lease is much longer. */
export const HEARTBEAT_TIMEOUT_MS = 15_000;

/** Often enough that several heartbeats in a row can go missing. */
export const heartbeatInterval = (leaseMs: number) => Math.min(leaseMs, HEARTBEAT_TIMEOUT_MS) / 5;
