import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { v7 } from 'uuid';
import { openNetwork } from '../../outbound/network';
import { monotonicClock } from '../../runtime/clock';
import { messageOf } from '../../runtime/errors';
import { createMeter } from '../../runtime/meter/meter';
import { paced } from '../../runtime/pace';
import { createRunner } from '../runner';
import { FINAL_REPORT_MS, HEARTBEAT_TIMEOUT_MS, heartbeatInterval } from '../timing';
import { type Delivery, type HeartbeatState, type Hello, OPERATIONS, PROTOCOL, type Receipt } from './protocol';
import { createReportBuffer } from './report-buffer';
import { openServerSocket, PermanentError, type ServerSocket } from './server-socket';

const GATHER_LOGS_MS = 100;
const DRAIN_BEAT_MS = 100;

interface Options extends Pick<Hello, 'name' | 'queues' | 'slots' | 'processSlots' | 'lease'> {
  url: string;
  token: string;
  say(line: string): void;
}

/** The `belfry worker` program. `done` resolves once it has drained, and rejects if the server refuses it. */
export function startOutsideWorker({ url, token, say, ...profile }: Options) {
  const id = v7();
  const runner = createRunner(monotonicClock, createMeter());
  const network = openNetwork();
  const buffer = createReportBuffer();
  const leaseTimer = setTimeout(runner.stopThoseWithRetries, profile.lease);
  let state: HeartbeatState = 'ONLINE';
  let abandoned = false;
  let connection: { socket: ServerSocket; joined: boolean; fail(error: unknown): void; beat(): void } | undefined;

  const reports = paced(GATHER_LOGS_MS, async () => {
    await nextTurn();
    const current = connection;
    if (!current?.joined || !buffer.hasUnsent()) return;
    const progress = buffer.take();
    await current.socket
      .request<Receipt[]>(OPERATIONS.report, { worker: id, progress })
      .then((receipts) => buffer.acknowledge(progress, receipts))
      .catch(current.fail);
    if (buffer.hasUnsent()) reports.poke(true);
  });

  function receive({ orders, stops }: Delivery) {
    for (const order of orders) {
      const attempt = buffer.open(order.key);
      runner.start(order, {
        account: id,
        network,
        log(text) {
          const paused = attempt.log(text);
          reports.poke(paused !== undefined);
          return paused;
        },
        finish(result) {
          attempt.finish(result);
          reports.poke(true);
        },
      });
    }
    for (const key of stops) runner.stop(key);
  }

  /** Runs one connection. Resolves when the worker has drained, and rejects when the connection fails. */
  function serve(onJoined: () => void): Promise<void> {
    const socket = openServerSocket(url, token);
    let nextBeat: NodeJS.Timeout | undefined;
    let responseTimer: NodeJS.Timeout | undefined;

    return new Promise<void>((drained, fail) => {
      responseTimer = setTimeout(
        () => fail(new Error('The server does not answer.')),
        Math.min(profile.lease, HEARTBEAT_TIMEOUT_MS),
      );
      const heartbeat = (state: HeartbeatState) => socket.request<number>(OPERATIONS.heartbeat, { worker: id, state });
      function onResponse() {
        if (connection !== current) return;
        leaseTimer.refresh();
        responseTimer?.refresh();
        clearTimeout(nextBeat);
        nextBeat = setTimeout(current.beat, state === 'ONLINE' ? heartbeatInterval(profile.lease) : DRAIN_BEAT_MS);
      }
      async function beat() {
        const sent = state;
        const assigned = await heartbeat(sent);
        if (sent === 'ONLINE' || assigned + buffer.size() > 0) return onResponse();
        await heartbeat('STOPPED');
        drained();
      }
      const current = { socket, joined: false, fail, beat: () => void beat().catch(fail) };
      connection = current;

      const hello: Hello = {
        protocol: PROTOCOL,
        id,
        ...profile,
        capabilities: runner.capabilities,
        draining: state !== 'ONLINE',
        holding: buffer.keys(),
      };
      socket
        .subscribe<Delivery>(OPERATIONS.work, { hello }, (delivery) => {
          // The new Hello does not list orders from an old connection, so the server will send them again.
          if (connection !== current) return;
          if (!current.joined) {
            current.joined = true;
            buffer.rewind();
            onResponse();
            onJoined();
            reports.poke(true);
          }
          receive(delivery);
        })
        .then(() => fail(new Error('The server ended the connection.')), fail);
    }).finally(() => {
      connection = undefined;
      clearTimeout(nextBeat);
      clearTimeout(responseTimer);
      socket.close();
    });
  }

  async function work() {
    let failures = 0;
    const said = new Set<string>();
    const onJoined = () => {
      failures = 0;
      said.clear();
      const { slots, processSlots = slots, queues } = profile;
      const commands = processSlots < slots ? `, ${processSlots} of them commands,` : '';
      say(`Connected to ${url}. Taking up to ${slots} tasks at once${commands} from: ${queues.join(', ')}.`);
    };
    while (!abandoned && (state === 'ONLINE' || buffer.size() > 0)) {
      try {
        return await serve(onJoined);
      } catch (error) {
        if (error instanceof PermanentError) throw error;
        failures++;
        const reason = messageOf(error);
        if (!said.has(reason) && !abandoned) say(`No connection to ${url}, trying again: ${reason}`);
        said.add(reason);
      }
      await sleep(Math.min(50 * 2 ** failures, heartbeatInterval(profile.lease)) * (0.5 + Math.random() / 2));
    }
    if (buffer.size() > 0) throw new Error(`${buffer.size()} of its tasks could not be reported to the server.`);
  }

  return {
    done: work().finally(async () => {
      clearTimeout(leaseTimer);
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
      }, ms + FINAL_REPORT_MS).unref();
    },
  };
}
