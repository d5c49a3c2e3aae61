'use client';

import { ChevronDown, FlaskConical, SearchX, Undo2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useEffect, useMemo, useRef, useState } from 'react';
import { useQuery } from 'urql';
import { mutate, read } from '@/client/client';
import { codeOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { ONCE } from '@/client/refetch';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { TaskGraph } from '@/features/graph/task-graph';
import { SaveJob } from '@/features/jobs/actions';
import { Badge } from '@/ui/badge';
import { Button, LinkButton } from '@/ui/button';
import { Menu, MenuItem } from '@/ui/menu';
import { PageHeader } from '@/ui/page';
import { Callout, EmptyState, Loaded } from '@/ui/states';
import { toast } from '@/ui/toast';
import { BlockControl } from './block-control';
import { CodeEditor, type EditorHandle } from './code-editor';
import { ConflictDialog } from './conflict-dialog';
import { NextFires, Problems } from './findings';
import { blockOf, placeOfTask, setBlock } from './set-block';
import { TEMPLATES } from './templates';
import { useCheck } from './use-check';
import { type Draft, useDraft } from './use-draft';

const SavedJob = graphql(`
  query SavedJob($workspace: String!, $name: String!) { workspace(slug: $workspace) { job(name: $name) { id version definition } } }
`);
const NameInDraft = graphql(`
  query NameInDraft($workspace: String!, $definition: String!) { checkDefinition(workspace: $workspace, definition: $definition) { name } }
`);
const SchemaQuery = graphql(`query DefinitionSchema { definitionSchema }`);
const TestDraft = graphql(`
  mutation TestDraft($workspace: String!, $job: String!, $definition: String!) {
    startRun(workspace: $workspace, job: $job, test: true, draft: $definition) { id }
  }
`);

function Editor({ job, saved }: { job: string; saved: Draft }) {
  const { workspace, href, lacks, me } = useWorkspace();
  const router = useRouter();
  const editor = useRef<EditorHandle>(null);
  const saveButton = useRef<HTMLButtonElement>(null);
  const { source, ...draft } = useDraft(`draft ${me.id} ${workspace} ${job}`, saved);
  const { check, error, tasks } = useCheck(source);
  const [schema] = useQuery({ query: SchemaQuery, context: ONCE });
  const [{ task: selected }, change] = useUrlState({ task: '' });
  const [conflict, setConflict] = useState<{ name: string; theirs: { version: number; definition: string } }>();
  const block = useMemo(() => (selected ? blockOf(source, selected) : null), [source, selected]);
  // The last check may be of older text, and the name decides which job is saved.
  const nameNow = async () => (await read(NameInDraft, { workspace, definition: source })).checkDefinition.name ?? '';

  async function saveOver(expectedVersion: number) {
    const { saveJob } = await mutate(SaveJob, { workspace, definition: source, expectedVersion });
    toast(`Saved ${saveJob.name} as version ${saveJob.version}`);
    draft.forget();
    router.push(href('/job', { name: saveJob.name }));
  }
  async function save() {
    const name = await nameNow();
    await saveOver(name === job ? draft.version : 0).catch(async (error) => {
      const theirs = codeOf(error) === 'CONFLICT' && (await read(SavedJob, { workspace, name })).workspace.job;
      if (!theirs) throw error;
      setConflict({ name, theirs });
    });
  }
  async function test() {
    const { startRun } = await mutate(TestDraft, { workspace, job: await nameNow(), definition: source });
    router.push(href('/run', { id: startRun.id }));
  }
  function select(task: string) {
    change({ task }, 'replace');
    editor.current?.reveal(placeOfTask(source, task) ?? 0);
  }

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== 's' || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      saveButton.current?.click();
    };
    document.addEventListener('keydown', onKey);
    return () => document.removeEventListener('keydown', onKey);
  }, []);

  const trail = [
    { label: 'Jobs', href: href('/jobs') },
    ...(job ? [{ label: job, href: href('/job', { name: job }) }] : []),
  ];
  return (
    <>
      <PageHeader title={job ? 'Edit' : 'New job'} trail={trail} badge={draft.changed && <Badge>Not saved</Badge>}>
        {draft.changed && <Button variant="ghost" icon={Undo2} label="Discard the changes" onClick={draft.discard} />}
        {!job && (
          <Menu
            trigger={
              <Button>
                Templates <ChevronDown className="size-3.5 text-muted" />
              </Button>
            }
          >
            {TEMPLATES.map(({ label, source }) => (
              <MenuItem key={label} onSelect={() => draft.edit(source)}>
                {label}
              </MenuItem>
            ))}
          </Menu>
        )}
        <Button icon={FlaskConical} disabledReason={lacks('edit')} onClick={test}>
          Test run
        </Button>
        <Button ref={saveButton} variant="primary" disabledReason={lacks('edit')} onClick={save}>
          Save
        </Button>
      </PageHeader>
      <div className="grid grow lg:min-h-0 lg:grid-cols-2">
        <div className="flex min-h-0 min-w-0 flex-col max-lg:border-b lg:border-r">
          {job && check?.name && check.name !== job && (
            <Callout tone="warn" className="m-3 mb-0">
              Under another name, this is saved as a new job. {job} stays as it is.
            </Callout>
          )}
          <div className="relative min-h-96 grow lg:min-h-0">
            {!schema.fetching && (
              <CodeEditor
                ref={editor}
                value={source}
                onChange={draft.edit}
                readOnly={Boolean(lacks('edit'))}
                problems={check?.issues}
                schema={schema.data?.definitionSchema ?? undefined}
                taskNames={tasks.map(({ name }) => name)}
              />
            )}
          </div>
          <Problems check={check} error={error} onOpen={(issue) => editor.current?.reveal(issue)} />
        </div>
        <div className="flex min-h-0 min-w-0 flex-col">
          <TaskGraph
            tasks={tasks}
            selected={selected}
            onSelect={select}
            direction="down"
            className="min-h-96 grow lg:min-h-40"
          />
          <section
            aria-label="Selected task"
            className="flex min-h-12 shrink-0 items-center gap-3 border-t px-4 py-1.5"
          >
            <BlockControl
              task={tasks.find(({ name }) => name === selected)}
              block={block}
              disabledReason={lacks('edit')}
              onChange={(next) => selected && draft.edit(setBlock(source, selected, next))}
            />
          </section>
          <NextFires check={check} />
        </div>
      </div>
      {conflict && (
        <ConflictDialog
          {...conflict}
          mine={source}
          onOverwrite={() => saveOver(conflict.theirs.version)}
          onClose={() => setConflict(undefined)}
        />
      )}
    </>
  );
}

export function EditorPage() {
  const { workspace, href } = useWorkspace();
  const [{ job }] = useUrlState({ job: '' });
  const [reading] = useQuery({ query: SavedJob, variables: { workspace, name: job }, pause: !job, context: ONCE });
  const saved = reading.fetching ? undefined : reading.data?.workspace.job;

  if (!job) return <Editor job="" saved={{ source: TEMPLATES[0].source, version: 0 }} />;
  if (saved) return <Editor key={job} job={job} saved={{ source: saved.definition, version: saved.version }} />;
  return (
    <>
      <PageHeader title="Edit" trail={[{ label: 'Jobs', href: href('/jobs') }]} />
      <Loaded reading={reading}>
        {() => (
          <EmptyState
            icon={SearchX}
            title="There is no such job"
            action={<LinkButton href={href('/editor')}>Write a new one</LinkButton>}
          />
        )}
      </Loaded>
    </>
  );
}
