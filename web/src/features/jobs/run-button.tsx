'use client';

import { Play } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { type ComponentProps, useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { FieldError } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input, Textarea } from '@/ui/inputs';
import { Loaded } from '@/ui/states';
import { parseTyped } from '@/ui/typed-json';
import { StartRun } from './actions';

const JobParams = graphql(`
  query JobParams($workspace: String!, $job: String!) { workspace(slug: $workspace) { job(name: $job) { id params } } }
`);

/** A param whose default is text stays text, whatever is typed. Any other is JSON. */
function paramOf(name: string, fallback: unknown, typed: string) {
  if (typeof fallback === 'string') return typed;
  try {
    return parseTyped(typed);
  } catch (error) {
    if (error instanceof RangeError) throw new FieldError(`params.${name}`, error.message);
    throw new FieldError(
      `params.${name}`,
      `This must be JSON, like its default: ${JSON.stringify(fallback)}. Text goes in double quotes.`,
    );
  }
}

function RunDialog({ job, onClose }: { job: string; onClose(): void }) {
  const { workspace, href } = useWorkspace();
  const router = useRouter();
  const [reading] = useQuery({ query: JobParams, variables: { workspace, job } });
  const defaults = Object.entries(reading.data?.workspace.job?.params ?? {});

  async function start(values: Record<string, string>) {
    // Only what was changed is sent: a field cannot hold a carriage return.
    const changed = defaults.filter(([name, fallback]) => values[`params.${name}`] !== written(fallback));
    const params = Object.fromEntries(
      changed.map(([name, fallback]) => [name, paramOf(name, fallback, values[`params.${name}`] ?? '')]),
    );
    const { startRun } = await mutate(StartRun, { workspace, job, params, date: values.date || null });
    router.push(href('/run', { id: startRun.id }));
  }

  return (
    <FormDialog title={`Run ${job}`} action="Start run" onSubmit={start} onClose={onClose}>
      <Loaded reading={reading}>
        {() =>
          defaults.map(([name, fallback], i) => {
            const Box = written(fallback).includes('\n') ? Textarea : Input;
            return (
              <Field
                key={name}
                name={`params.${name}`}
                label={name}
                hint={typeof fallback === 'string' ? undefined : 'JSON'}
              >
                <Box
                  autoFocus={i === 0 && matchMedia('(pointer: fine)').matches}
                  className="font-mono"
                  defaultValue={written(fallback)}
                />
              </Field>
            );
          })
        }
      </Loaded>
      <Field name="date" label="Run date" hint="What its tasks see as the date. Leave it empty for today.">
        <Input type="date" />
      </Field>
    </FormDialog>
  );
}

const written = (value: unknown) => (typeof value === 'string' ? value.replace(/\r\n?/g, '\n') : JSON.stringify(value));

export function RunButton({
  job,
  heartbeat,
  ...look
}: { job: string; heartbeat: boolean } & ComponentProps<typeof Button>) {
  const [open, setOpen] = useState(false);
  const { lacks } = useWorkspace();
  return (
    <>
      <Button
        icon={Play}
        disabledReason={lacks('operate') ?? (heartbeat && 'A heartbeat job runs elsewhere, and reports by ping.')}
        onClick={() => setOpen(true)}
        {...look}
      />
      {open && <RunDialog job={job} onClose={() => setOpen(false)} />}
    </>
  );
}
