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

/** Stores an editor's draft for a test run, as version 0 of the job, or of a hidden one if there is no such job. */
export async function storeDraft(app: JobsApp, access: Access, jobName: string, source: string, key?: string) {
  access.require('edit');
  const { definition, issuesWith } = await app.reader.read(access.workspace.id, source);
  const [workspaceId, createdBy, createdAt] = [access.workspace.id, access.actor, app.clock.now()];
  return access.read(async (tx): Promise<{ jobId: string; draft: Latest }> => {
    const { problems, scripts } = (await linkChecker(tx, workspaceId, [definition]))(definition);
    if (definition.name !== jobName)
      problems.push({ path: ['name'], message: `This must be "${jobName}", the job that is tested.` });
    const issues = issuesWith(problems);
    if (issues.length > 0) throw badInput(issues);

    const [existing] = await jobsByName(tx, [jobName], access);
    const hidden = { ...newJob(workspaceId, jobName, createdBy, createdAt, true), deletedAt: createdAt };
    // A run's key is unique within its job, so a repeated request must come to the same hidden job.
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
