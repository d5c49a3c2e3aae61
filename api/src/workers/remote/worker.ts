import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { v7 } from 'uuid';
import { openNetwork } from '../../outbound/network';
import { monotonicClock } from '../../runtime/clock';
import { messageOf } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import { createRunner } from '../runner';
import { beatInterval, LAST_WORDS_MS, SILENCE_MS } from '../timing';
import { createBacklog } from './backlog';
import { type Link, openLink, Rejected } from './link';
import { type Delivery, type HeartbeatState, type Hello, OPERATIONS, PROTOCOL, type Receipt } from './protocol';

const GATHER_LOGS_MS = 100;
const DRAIN_BEAT_MS = 100;

interface Options extends Pick<Hello, 'name' | 'queues' | 'slots' | 'processSlots' | 'lease'> {
  url: string;
  token: string;
  say(line: string): void;
}

/** A worker outside the server. `done` resolves once it has drained, and rejects if the server turns it away. */
export function startOutsideWorker({ url, token, say, ...profile }: Options) {
  const id = v7();
  const runner = createRunner(monotonicClock);
  const network = openNetwork();
  const backlog = createBacklog();
  const cutOff = setTimeout(runner.stopThoseWithRetries, profile.lease);
  let state: HeartbeatState = 'ONLINE';
  let abandoned = false;
  let connection: { link: Link; joined: boolean; fail(error: unknown): void; beat(): void } | undefined;

  const reports = paced(GATHER_LOGS_MS, async () => {
    await nextTurn();
    const current = connection;
    if (!current?.joined || !backlog.hasNews()) return;
    const progress = backlog.take();
    await current.link
      .ask<Receipt[]>(OPERATIONS.report, { worker: id, progress })
      .then((receipts) => backlog.confirm(progress, receipts))
      .catch(current.fail);
    if (backlog.hasNews()) reports.poke(true);
  });

  function receive({ orders, stops }: Delivery) {
    for (const order of orders) {
      const attempt = backlog.open(order.key);
      runner.start(order, {
        network,
        log(text) {
          const room = attempt.log(text);
          reports.poke(room !== undefined);
          return room;
        },
        finish(result) {
          attempt.finish(result);
          reports.poke(true);
        },
      });
    }
    for (const key of stops) runner.stop(key);
  }

  /** Resolves when the worker has drained, and rejects when the connection is of no more use. */
  function serve(onJoined: () => void): Promise<void> {
    const link = openLink(url, token);
    let nextBeat: NodeJS.Timeout | undefined;
    let silence: NodeJS.Timeout | undefined;

    return new Promise<void>((drained, fail) => {
      silence = setTimeout(() => fail(new Error('The server does not answer.')), Math.min(profile.lease, SILENCE_MS));
      const heartbeat = (state: HeartbeatState) => link.ask<number>(OPERATIONS.heartbeat, { worker: id, state });
      function heard() {
        if (connection !== current) return;
        cutOff.refresh();
        silence?.refresh();
        clearTimeout(nextBeat);
        nextBeat = setTimeout(current.beat, state === 'ONLINE' ? beatInterval(profile.lease) : DRAIN_BEAT_MS);
      }
      async function beat() {
        const sent = state;
        const inHand = await heartbeat(sent);
        if (sent === 'ONLINE' || inHand + backlog.size() > 0) return heard();
        await heartbeat('STOPPED');
        drained();
      }
      const current = { link, joined: false, fail, beat: () => void beat().catch(fail) };
      connection = current;

      const hello: Hello = {
        protocol: PROTOCOL,
        id,
        ...profile,
        draining: state !== 'ONLINE',
        holding: backlog.keys(),
      };
      link
        .run<Delivery>(OPERATIONS.work, { hello }, (delivery) => {
          // What an abandoned connection still delivers is not in the next one's hello.
          if (connection !== current) return;
          if (!current.joined) {
            current.joined = true;
            backlog.rewind();
            heard();
            onJoined();
            reports.poke(true);
          }
          receive(delivery);
        })
        .then(() => fail(new Error('The server ended the connection.')), fail);
    }).finally(() => {
      connection = undefined;
      clearTimeout(nextBeat);
      clearTimeout(silence);
      link.close();
    });
  }

  async function work() {
    let failures = 0;
    const onJoined = () => {
      failures = 0;
      const { slots, processSlots = slots, queues } = profile;
      const commands = processSlots < slots ? `, ${processSlots} of them commands,` : '';
      say(`Connected to ${url}. Taking up to ${slots} tasks at once${commands} from: ${queues.join(', ')}.`);
    };
    while (!abandoned && (state === 'ONLINE' || backlog.size() > 0)) {
      try {
        return await serve(onJoined);
      } catch (error) {
        if (error instanceof Rejected) throw error;
        if (failures++ === 0 && !abandoned) say(`No connection to ${url}, trying again: ${messageOf(error)}`);
      }
      await sleep(Math.min(50 * 2 ** failures, beatInterval(profile.lease)) * (0.5 + Math.random() / 2));
    }
    if (backlog.size() > 0) throw new Error(`${backlog.size()} of its tasks could not be reported to the server.`);
  }

  return {
    done: work().finally(async () => {
      clearTimeout(cutOff);
      runner.close();
      await network.close();
    }),
    /** Takes no more tasks, and stops those that have not ended in `ms`. */
    drain(ms: number) {
      state = 'DRAINING';
      if (connection?.joined) connection.beat();
      setTimeout(runner.stopAll, ms).unref();
      setTimeout(() => {
        abandoned = true;
        connection?.fail(new Error('It has waited long enough.'));
      }, ms + LAST_WORDS_MS).unref();
    },
  };
}
