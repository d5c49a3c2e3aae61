import type { Logger } from 'pino';
import type { Lifecycle } from './runtime';

type Hook = Parameters<Lifecycle['onStart']>[0];

/** Collects the features' hooks, and runs them phase by phase. */
export function createLifecycle(log: Logger) {
  const hooks: Record<'start' | 'drain' | 'stop' | 'settle', Hook[]> = { start: [], drain: [], stop: [], settle: [] };
  const oneByOne = async (phase: Hook[]) => {
    for (const hook of phase) await hook();
  };
  // One part that fails to stop must not keep the others running.
  const loggingErrors = (hook: Hook) => async () => {
    try {
      await hook();
    } catch (err) {
      log.error({ err }, 'A step of the shutdown failed');
    }
  };
  const lifecycle: Lifecycle = {
    onStart: (hook) => hooks.start.push(hook),
    onDrain: (hook) => hooks.drain.push(loggingErrors(hook)),
    onStop: (hook) => hooks.stop.unshift(loggingErrors(hook)),
    onSettle: (hook) => hooks.settle.push(hook),
  };
  return {
    lifecycle,
    start: () => oneByOne(hooks.start),
    drain: () => Promise.all(hooks.drain.map((hook) => hook())),
    stop: () => oneByOne(hooks.stop),
    settle: () => oneByOne(hooks.settle),
  };
}
