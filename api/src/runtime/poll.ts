import type { Runtime } from './runtime';

/** Covers for lost signals: calls `look` at start and then every `ms` of real time, until shutdown. */
export function poll({ lifecycle, log }: Runtime, name: string, ms: number, look: () => Promise<void>) {
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  async function round() {
    await look().catch((error) => log.debug({ err: error }, `Polling for ${name} failed`));
    if (!stopped) timer = setTimeout(round, ms).unref();
  }
  lifecycle.onStart(() => void round());
  lifecycle.onStop(() => {
    stopped = true;
    clearTimeout(timer);
  });
}
