import type { Workload } from '../workload';

export const schedules: Workload[] = [
  {
    name: 'every-second',
    what: 'Has 10,000 schedules that fire every second',
    async setUp({ size, saveJobs, succeeded }) {
      const job = (i: number) => ({ name: `tick-${i}`, schedule: '* * * * * *', tasks: { only: { wait: '0s' } } });
      let saved = 0;
      return {
        async start() {
          saved = await saveJobs(size(10_000, 20), job);
        },
        progress: () => succeeded(saved),
      };
    },
  },
];
