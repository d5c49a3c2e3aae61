import { useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { JobChoice } from '@/features/jobs/job-choice';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input } from '@/ui/inputs';
import { useVersionedSave } from '@/ui/use-versioned-save';

export const BoardFields = graphql(`fragment BoardFields on Board { id name jobs tags linked version }`);
export type Board = FragmentOf<typeof BoardFields>;

const Create = graphql(`
  mutation CreateBoard($workspace: String!, $name: String!, $jobs: [String!]!, $tags: [String!]!) {
    createBoard(workspace: $workspace, name: $name, jobs: $jobs, tags: $tags) { id }
  }
`);
const Update = graphql(`
  mutation UpdateBoard($workspace: String!, $id: ID!, $name: String!, $jobs: [String!]!, $tags: [String!]!, $expectedVersion: Int) {
    updateBoard(workspace: $workspace, id: $id, name: $name, jobs: $jobs, tags: $tags, expectedVersion: $expectedVersion) { id version }
  }
`);

export function BoardDialog({ board, onClose }: { board?: Board; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [jobs, setJobs] = useState(board?.jobs ?? []);
  const [tags, setTags] = useState(board?.tags ?? []);
  const versioned = useVersionedSave('board', board?.version);

  function save({ name = '' }: Record<string, string>) {
    const fields = { workspace, name, jobs, tags };
    if (!board) return mutate(Create, fields);
    return versioned(
      async (expectedVersion) => (await mutate(Update, { ...fields, id: board.id, expectedVersion })).updateBoard,
    );
  }

  return (
    <FormDialog
      title={board ? `Edit ${board.name}` : 'New status board'}
      description="Anyone with its link sees these jobs' names, states and times, and nothing else."
      action={board ? 'Save' : 'Create board'}
      onClose={onClose}
      onSubmit={save}
    >
      <Field name="name" label="Name">
        <Input required defaultValue={board?.name} placeholder="Data platform" autoComplete="off" />
      </Field>
      <Field name="jobs" label="Shows" hint="A job that gets one of the tags later appears by itself.">
        <fieldset aria-label="Shows" className="min-w-0">
          <JobChoice jobs={jobs} tags={tags} onJobs={setJobs} onTags={setTags} />
        </fieldset>
      </Field>
    </FormDialog>
  );
}
