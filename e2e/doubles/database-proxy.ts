import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { atEnd } from '../harness/cleanup';

interface Link {
  client: Socket;
  server: Socket;
  /** Whether it has sent LISTEN. */
  listens: boolean;
  silent: boolean;
  /** Its next answer is dropped, and it is cut. */
  doomed: boolean;
  /** The statements that it has prepared, by name. */
  prepared: Map<string, string>;
  /** How many of its statements have been answered. */
  statements: number;
}

/** With `the rest`, the request arrives, and then the connection stays open and carries nothing more. */
type Loss = 'request' | 'answer' | 'the rest';

/** The message CommandComplete. */
const SELECT_DONE = /C\0\0\0.SELECT \d+\0/gs;
const DONE = /C\0\0\0.[A-Z][A-Z \d]+\0/gs;

/** The messages Parse, of a statement with a name, and Bind. */
const PARSE = /P\0\0..(\w+)\0([^\0]*)\0/gs;
const BIND = /B\0...\0(\w+)\0/gs;

/** What a client sends, with the text of each statement that it only names. */
function spelledOut(data: Buffer, { prepared }: Link) {
  const sent = data.toString('latin1');
  for (const [, name = '', text = ''] of sent.matchAll(PARSE)) prepared.set(name, text);
  return sent + [...sent.matchAll(BIND)].map(([, name = '']) => prepared.get(name));
}

const socketOf = (url: URL) => `${url.searchParams.get('host')}/.s.PGSQL.${url.port}`;

/** Stands between a server and the throwaway cluster, and breaks connections in the ways that networks do. */
export async function databaseProxy(databaseUrl: string) {
  const url = new URL(databaseUrl);
  let path = socketOf(url);
  const links = new Set<Link>();
  let trap: { text: string; lose: Loss; sprung: () => void } | undefined;
  let refusing = false;
  let selects = 0;

  function cut(link: Link) {
    links.delete(link);
    link.client.destroy();
    link.server.destroy();
  }

  const proxy = createServer({ noDelay: true }, (client) => {
    if (refusing) return void client.destroy();
    const link: Link = {
      client,
      server: connect(path),
      listens: false,
      silent: false,
      doomed: false,
      prepared: new Map(),
      statements: 0,
    };
    links.add(link);
    client.on('data', (data) => {
      if (link.silent) return;
      link.listens ||= data.includes('listen "belfry"');
      const sent = spelledOut(data, link);
      if (trap && sent.includes(trap.text)) {
        const { lose, sprung } = trap;
        trap = undefined;
        sprung();
        if (lose === 'request') return cut(link);
        if (lose === 'answer') link.doomed = true;
        else link.silent = true;
      }
      link.server.write(data);
    });
    link.server.on('data', (data) => {
      selects += data.toString('latin1').match(SELECT_DONE)?.length ?? 0;
      link.statements += data.toString('latin1').match(DONE)?.length ?? 0;
      if (link.doomed) cut(link);
      else if (!link.silent) client.write(data);
    });
    for (const socket of [client, link.server])
      socket.on('error', () => {}).on('close', () => link.silent || cut(link));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => {
    proxy.close();
    links.forEach(cut);
  });

  url.searchParams.delete('host');
  url.host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const chosen = (which: 'all' | 'listening') => [...links].filter((link) => which === 'all' || link.listens);
  return {
    url: url.href,
    /** How many SELECT statements have been answered. */
    selects: () => selects,
    /** How many statements have been answered on the connection that has prepared one with `text`. */
    statementsBeside: (text: string) =>
      [...links].find(({ prepared }) => [...prepared.values()].some((sql) => sql.includes(text)))?.statements ?? 0,
    /** Closes connections. Returns how many. */
    cut: (which: 'all' | 'listening' = 'all') => chosen(which).map(cut).length,
    /** Has connections stay open and carry nothing more. Returns how many. */
    silence: (which: 'all' | 'listening' = 'all') =>
      chosen(which).map((link) => Object.assign(link, { silent: true })).length,
    /** New connections go to this cluster. */
    leadTo(databaseUrl: string) {
      path = socketOf(new URL(databaseUrl));
    },
    /** While on, new connections are closed at once. */
    refuse(on: boolean) {
      refusing = on;
    },
    /** Breaks the connection that next sends `text`, before or after the database has acted on it. Resolves then. */
    lose: (lose: Loss, text: string) =>
      new Promise<void>((sprung) => {
        trap = { text, lose, sprung };
      }),
  };
}
