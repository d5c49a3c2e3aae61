import { memoryOf } from '../bench/memory';
import { atEnd } from '../harness/cleanup';
import { belfryProcess } from '../harness/process';

/** A server that grows past this is killed, to spare the machine. */
const MOST_MB = 4000;
const LOGGED_ERROR = /^\{"level":"(error|fatal)".*/gm;

interface ServerOptions {
  databaseUrl: string;
  bin?: string;
  isInspected?: boolean;
}

/** The built server with default settings, except that untrusted workspaces may reach the doubles on loopback. */
export async function startServer({ isInspected, ...options }: ServerOptions) {
  const env = {
    BELFRY_ALLOWED_RANGES: '127.0.0.1/32',
    NODE_OPTIONS: isInspected ? '--inspect=127.0.0.1:0' : process.env.BENCH_NODE_OPTIONS,
  };
  const server = await belfryProcess({ ...options, env });
  const outputs = [server.output];
  const isRunning = () => server.child.exitCode === null && server.child.signalCode === null;
  let peak = 0;

  function peakMb() {
    if (process.platform === 'linux' && isRunning()) peak = Math.max(peak, memoryOf(server, 'peak') || 0);
    return peak;
  }
  const guard = setInterval(() => peakMb() > MOST_MB && server.kill(), 100);
  atEnd(() => clearInterval(guard));

  return {
    url: server.url,
    workspace: () => server.workspace({ trusted: false }),
    inspectorUrl: () => /ws:\/\/\S+/.exec(server.output.stderr)?.[0] ?? '',
    peakMb,
    /** With SIGKILL. */
    async restart() {
      peakMb();
      await server.restart();
      outputs.push(server.output);
    },
    /** The errors that it has logged, and its end if it has ended. */
    faults() {
      const lines = outputs.flatMap(({ stdout, stderr }) => `${stdout}\n${stderr}`.match(LOGGED_ERROR) ?? []);
      const logged = lines.map((line) => {
        const { msg, err } = JSON.parse(line);
        return `The server logged: ${[msg, err?.message?.slice(0, 200)].filter(Boolean).join(': ')}`;
      });
      return [...new Set(logged), ...(isRunning() ? [] : [`The server ended, at ${Math.round(peak)} MB.`])];
    },
  };
}
