import type { Runtime } from './runtime';

/** Calls `look` at start and then every `ms` of real time, until shutdown. Most polls find what a lost signal was about. */
export function poll({ lifecycle, supervisor }: Runtime, name: string, ms: number, look: () => Promise<void>) {
  const watch = supervisor.watch(`polling for ${name}`);
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  async function round() {
    await watch.run(look);
    if (!stopped) timer = setTimeout(round, ms).unref();
  }
  lifecycle.onStart(() => void round());
  lifecycle.onStop(() => {
    stopped = true;
    clearTimeout(timer);
  });
}
