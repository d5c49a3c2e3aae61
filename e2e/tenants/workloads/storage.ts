import { randomBytes } from 'node:crypto';
import { callTo, siteWith, tasksOf } from '../tenant';
import type { Workload } from '../workload';

const SAVE_SCRIPT = `mutation ($workspace: String!, $source: String!) {
  saveScript(workspace: $workspace, name: "large", source: $source) { name }
}`;

/** Text that PostgreSQL cannot compress. */
const noise = (length: number) => randomBytes(length * 0.75).toString('base64');

export const storage: Workload[] = [
  {
    name: 'hoard',
    what: 'Stores outputs, params and versions as fast as it can',
    async setUp({ workspace, size, send, startRun, succeeded }) {
      const length = size(1_000_000, 10_000);
      const task = callTo(await siteWith(noise(length)));
      await workspace.saveJob({ name: 'keep', params: { note: '' }, tasks: tasksOf(size(4, 1), () => task) });
      let started = 0;
      async function storeRun() {
        if (await startRun('keep', { note: noise(size(60_000, 1000)) })) started++;
      }
      const storeVersion = () => send(() => workspace.gql(SAVE_SCRIPT, { source: `#!/bin/sh\n# ${noise(length)}` }));
      return { repeat: () => Promise.all([storeRun(), storeVersion()]), progress: () => succeeded(started) };
    },
  },
];
