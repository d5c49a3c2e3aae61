import { definitions, jobs } from '@belfry/db';
import { v5 } from 'uuid';
import type { Latest } from '../engine/types';
import { badInput } from '../runtime/errors';
import type { Access } from '../workspaces/access/access';
import type { JobsApp } from './feature';
import { linkChecker } from './links';
import { jobsByName } from './queries';
import { newJob } from './rows';
import { DEFINITION } from './shapes';

/**
 * Stores an unsaved definition for a test run, as version 0 of its job. If there is no such job, it creates a hidden
 * one.
 */
export async function storeDraft(
  app: Pick<JobsApp, 'clock' | 'reader'>,
  access: Access,
  jobName: string,
  source: string,
  key?: string,
) {
  access.require('edit');
  const { definition, issuesWith } = await app.reader.read(access.workspace.id, source);
  const [workspaceId, createdBy, createdAt] = [access.workspace.id, access.actor, app.clock.now()];
  const note = { action: 'startRun', target: `job:${jobName}`, part: 'draft' } as const;
  return access.change(note, async (tx): Promise<{ jobId: string; draft: Latest }> => {
    const { problems, scripts } = (await linkChecker(tx, workspaceId, [definition]))(definition);
    if (definition.name !== jobName)
      problems.push({ path: ['name'], message: `This must be "${jobName}", the job that is tested.` });
    const issues = issuesWith(problems);
    if (issues.length > 0) throw badInput(issues);

    const [existing] = await jobsByName(tx, [jobName], access);
    const hidden = { ...newJob(workspaceId, jobName, createdBy, createdAt, true), deletedAt: createdAt };
    // An idempotency key is unique only within a job, so a repeated request must get the same hidden job.
    if (key) hidden.id = v5(Buffer.from(JSON.stringify([jobName, key])), workspaceId);
    if (!existing) await tx.insert(jobs).values(hidden).onConflictDoNothing();
    const [jobId, id] = [existing?.id ?? hidden.id, hidden.definitionId];
    await tx.insert(definitions).values({
      workspaceId,
      id,
      jobId,
      version: 0,
      source,
      parsed: DEFINITION.encode(definition),
      createdBy,
      createdAt,
    });
    return { jobId, draft: { job: { id, version: 0, definition }, scripts } };
  });
}
