import { randomUUID } from 'node:crypto';
import { isOutage } from '../runtime/errors';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { BROKEN_AFTER_MS } from '../runtime/supervisor';
import type { SignalTopic } from './topic';

/** Messages between servers, over LISTEN and NOTIFY. They can be lost, so a signal only ever makes a server read the database. */
export interface Signals {
  /** Reaches this server at once and the others within milliseconds. Call it after the commit. */
  send<Message>(topic: SignalTopic<Message>, message: NoInfer<Message>): void;
  sendToOthers: Signals['send'];
  /** `message` is null when signals may have been missed, as after a lost connection. */
  on<Message>(topic: SignalTopic<Message>, listener: (message: Message | null) => void): void;
}

type Signal = [topic: string, message: unknown];

const CHANNEL = 'belfry';
const GATHER_MS = 15;
const ECHO_MS = 2000;
const ECHOES_TO_BE_SURE = 3;
const MISSED_ECHOES_TO_REPORT = BROKEN_AFTER_MS / ECHO_MS;
/** PostgreSQL refuses a payload of 8,000 bytes. */
const PAYLOAD_BYTES = 7500;

function inPayloads(signals: Iterable<string>): string[] {
  const payloads = [''];
  for (const signal of signals) {
    const last = payloads.pop() ?? '';
    if (Buffer.byteLength(last + signal) > PAYLOAD_BYTES) payloads.push(last, signal);
    else payloads.push(last ? `${last},${signal}` : signal);
  }
  return payloads;
}

/** NOTIFY takes a lock that serialises commits, so signals are gathered and sent outside them. */
export function createSignals(app: Runtime): Signals {
  const self = randomUUID();
  const listeners = new Map<string, ((message: unknown) => void)[]>();
  const gathered = new Set<string>();
  let sql = app.database.ownConnection();
  let flushDue = false;
  let heardSelf = true;
  /** Every server sends an empty signal, an echo, as it starts and every ECHO_MS. One that hears no other is alone, and sends nothing else. */
  let heardOthers = false;
  let echoes = 0;
  let missedEchoes = 0;

  /** Polls cover for signals, so their trouble slows a server without making it unready. */
  const report = (message: string, error?: unknown) => app.supervisor.tellAdmins({ about: 'signals', message, error });

  function deliver(topic: string, message: unknown) {
    for (const listener of listeners.get(topic) ?? []) {
      try {
        listener(message);
      } catch (error) {
        report(`Acting on the signal "${topic}" failed, so some changes take effect a few seconds late.`, error);
      }
    }
  }

  function receive(payload: string) {
    try {
      const [sender, ...signals]: [string, ...Signal[]] = JSON.parse(payload);
      heardSelf ||= sender === self;
      if (sender === self) return;
      heardOthers = true;
      for (const [topic, message] of signals) deliver(topic, message);
    } catch (error) {
      report(`Something else sends NOTIFY on the channel "${CHANNEL}". Its messages are ignored.`, error);
    }
  }

  async function flush() {
    flushDue = false;
    const payloads = inPayloads(gathered).map((signals) => `["${self}"${signals && `,${signals}`}]`);
    gathered.clear();
    try {
      await Promise.all(payloads.map((payload) => sql`select pg_notify(${CHANNEL}, ${payload})`));
    } catch (error) {
      // An outage is reported as such, and explains the missing echoes.
      if (isOutage(error)) missedEchoes = 0;
      app.log.debug({ err: error }, 'Signals were not sent');
    }
  }

  function flushSoon() {
    if (!flushDue) setTimeout(flush, GATHER_MS).unref();
    flushDue = true;
  }

  const listen = () =>
    sql.listen(CHANNEL, receive, () => {
      for (const topic of listeners.keys()) deliver(topic, null);
    });

  app.lifecycle.onStart(async () => {
    await listen();
    await flush();
  });
  // A connection can go silent without closing. Failing to hear our own signal is the only way to tell.
  poll(app, 'signals', ECHO_MS, async () => {
    if (!heardSelf) {
      void sql.end({ timeout: 0 });
      sql = app.database.ownConnection();
      listen().catch((error) => app.log.debug({ err: error }, 'Listening for signals failed'));
    }
    echoes = heardSelf ? echoes + 1 : 0;
    missedEchoes = heardSelf ? 0 : missedEchoes + 1;
    heardSelf = false;
    flushSoon();
    if (missedEchoes === MISSED_ECHOES_TO_REPORT)
      report(
        'LISTEN hears nothing, so servers learn of changes late. Check what lies between Belfry and its database.',
      );
  });
  app.lifecycle.onStop(async () => {
    if (gathered.size > 0) await flush();
    await sql.end({ timeout: 1 });
  });

  function sendToOthers<Message>({ name }: SignalTopic<Message>, message: Message) {
    if (!heardOthers && echoes > ECHOES_TO_BE_SURE) return;
    gathered.add(JSON.stringify([name, message]));
    flushSoon();
  }

  return {
    sendToOthers,
    send(topic, message) {
      deliver(topic.name, message);
      sendToOthers(topic, message);
    },
    on({ name }, listener) {
      listeners.set(name, [...(listeners.get(name) ?? []), listener as (message: unknown) => void]);
    },
  };
}
