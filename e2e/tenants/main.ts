import { loadavg } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startPostgres } from '../bench/rig';
import { cleanUp } from '../harness/cleanup';
import { describeOutcome, figureOf } from './figure';
import { runTrial } from './trial';
import { WORKLOADS } from './workloads/all';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: 'string', default: '10' },
    servers: { type: 'string', default: '1' },
    finish: { type: 'string', default: '0' },
    restart: { type: 'boolean' },
    small: { type: 'boolean' },
    profile: { type: 'string' },
    bin: { type: 'string' },
  },
});
const workloads = positionals.flatMap((name) => WORKLOADS.filter((each) => name === 'all' || name === each.name));
if (workloads.length === 0 || workloads.length < positionals.length) {
  console.error('Name the workloads to run at once, or "all":');
  for (const { name, what } of WORKLOADS) console.error(`  ${name.padEnd(20)} ${what}`);
  process.exit(2);
}
/** npm runs this in its package's folder. */
const fromCaller = (path?: string) => path && resolve(process.env.INIT_CWD ?? '', path);

const stopPostgres = await startPostgres({ flushMs: 0 });
async function exit(code: number) {
  await cleanUp().finally(stopPostgres);
  process.exit(code);
}
const interrupted = new Promise<never>((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error(`Stopped by ${signal}.`)));
});

try {
  const running = runTrial({
    workloads,
    seconds: Number(values.seconds),
    servers: Number(values.servers),
    finishSeconds: Number(values.finish),
    restart: values.restart,
    scale: values.small ? 'small' : 'full',
    profile: fromCaller(values.profile),
    bin: fromCaller(values.bin),
  });
  const trial = await Promise.race([running, interrupted]);
  const { measured, target, met } = figureOf('', trial);
  console.log(`Measured: ${measured}\nTargets:  ${target}\nThe machine's load: ${loadavg()[0]?.toFixed(1)}`);
  for (const outcome of trial.outcomes) console.log(`${outcome.name}: ${describeOutcome(outcome)}`);
  for (const line of [...trial.faults, ...trial.stalls]) console.log(line);
  await exit(met ? 0 : 1);
} catch (error) {
  console.error(error);
  await exit(2);
}
