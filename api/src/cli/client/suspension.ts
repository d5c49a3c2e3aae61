import { pluralise, printResult } from '../output';
import { type ClientFlags, connect } from './api';

export async function suspend(workspace: string, flags: ClientFlags & { reason: string; cancelRuns?: boolean }) {
  const api = await connect({ ...flags, workspace });
  const suspension = await api.mutate<object>(
    'suspendWorkspace',
    { reason: ['String!', flags.reason] },
    'reason suspendedAt',
  );
  const cancelledRuns = flags.cancelRuns
    ? await api.mutate<number>('cancelAllRuns', { reason: ['String', flags.reason] })
    : 0;
  const cancelled = flags.cancelRuns ? `, and cancelled ${pluralise(cancelledRuns, 'run')}` : '';
  printResult(flags, { ...suspension, cancelledRuns }, `Suspended "${workspace}"${cancelled}.`);
}

export async function resume(workspace: string, flags: ClientFlags & { reason?: string }) {
  const api = await connect({ ...flags, workspace });
  const resumed = await api.mutate<boolean>('resumeWorkspace', { reason: ['String', flags.reason] });
  printResult(flags, { resumed }, resumed ? `Resumed "${workspace}".` : `"${workspace}" was not suspended.`);
}
