/**
 * A loop that runs `work` when `poke` is called. A poke while it runs has it run once more afterwards, and runs begin at
 * least `restMs` apart unless a poke is urgent. So an idle system reacts at once, and a busy one works in batches.
 * `work` must not reject: run it under a watch of the supervisor.
 */
export function paced(restMs: number, work: () => Promise<unknown>) {
  let running: Promise<unknown> | null = null;
  let wanted: 'no' | 'soon' | 'now' = 'no';
  let rest: NodeJS.Timeout | null = null;

  function next() {
    if (running || wanted === 'no' || (rest && wanted === 'soon')) return;
    wanted = 'no';
    if (rest) clearTimeout(rest);
    rest = setTimeout(() => {
      rest = null;
      next();
    }, restMs).unref();
    running = work().finally(() => {
      running = null;
      next();
    });
  }

  return {
    poke(urgent = false) {
      if (wanted !== 'now') wanted = urgent ? 'now' : 'soon';
      next();
    },
    /** Resolves when `work` is not running. */
    async quiet() {
      while (running) await running;
    },
  };
}

export type Paced = ReturnType<typeof paced>;
