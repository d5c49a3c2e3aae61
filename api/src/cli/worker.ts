import { hostname } from 'node:os';
import { z } from 'zod';
import { DAY, DURATION_HINT, parseDuration } from '../definition/duration';
import { checked } from '../graphql/input';
import { hello } from '../workers/remote/protocol';
import { startOutsideWorker } from '../workers/remote/worker';
import { DRAIN_MS } from '../workers/timing';

/** HTTP and SQL tasks mostly wait, so many can run at once. Commands use the processor, so they get fewer slots. */
const DEFAULTS = { slots: 1000, processSlots: 16 };

const count = z.coerce.number('Give a number.').pipe(hello.shape.slots);
const duration = z.string().transform(parseDuration).pipe(z.number(DURATION_HINT));

const flags = z.object({
  url: z.url({ protocol: /^(http|ws)s?$/, error: "Give the server's address, such as https://belfry.example.com." }),
  token: z.string('Give a token with the role WORKER.').trim().min(1, 'Give a token with the role WORKER.'),
  queue: hello.shape.queues.default(['default']),
  slots: count.optional(),
  processSlots: count.optional(),
  name: hello.shape.name.default(hostname()),
  lease: duration.pipe(hello.shape.lease).prefault('2m'),
  drain: duration.pipe(z.number().max(DAY, 'It is at most 1d.')).default(DRAIN_MS),
});

/** `belfry worker`. Resolves once it has drained. A second signal stops the tasks that still run. */
export async function worker(options: Partial<Record<keyof typeof flags.shape, unknown>>): Promise<void> {
  const { queue, drain, slots, processSlots, ...settings } = checked(flags, options);
  const say = (line: string) => console.error(line);
  const running = startOutsideWorker({
    ...settings,
    queues: queue,
    slots: slots ?? DEFAULTS.slots,
    processSlots: processSlots ?? slots ?? DEFAULTS.processSlots,
    say,
  });
  let signals = 0;
  const onSignal = () => {
    say(signals === 0 ? 'Finishing the running tasks. Signal again to stop them.' : 'Stopping the running tasks.');
    running.drain(signals++ === 0 ? drain : 0);
  };
  process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  await running.done.finally(() => process.off('SIGTERM', onSignal).off('SIGINT', onSignal));
}
