'use client';

import { X } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FilterMenu } from '@/ui/menu';
import { JobPicker } from './job-picker';

const Tags = graphql(`query ChoiceTags($workspace: String!) { workspace(slug: $workspace) { jobTags } }`);

interface JobChoiceProps {
  jobs: string[];
  tags: string[];
  onJobs(jobs: string[]): void;
  onTags(tags: string[]): void;
}

/** Chooses jobs by name and by tag. */
export function JobChoice({ jobs, tags, onJobs, onTags }: JobChoiceProps) {
  const { workspace } = useWorkspace();
  const [{ data }] = useQuery({ query: Tags, variables: { workspace } });
  const known = new Set([...(data?.workspace.jobTags ?? []), ...tags]);
  return (
    <div className="flex flex-wrap items-center gap-2">
      {jobs.map((name) => (
        <Button
          key={name}
          aria-label={`Remove ${name}`}
          className="max-w-full"
          onClick={() => onJobs(jobs.filter((other) => other !== name))}
        >
          <span className="truncate text-accent">{name}</span>
          <X className="size-3.5 text-muted" />
        </Button>
      ))}
      <JobPicker value="" all={false} onChange={(name) => onJobs([...new Set([...jobs, name])])} />
      {known.size > 0 && (
        <FilterMenu
          label="Tags"
          options={[...known].map((value) => ({ value, label: value }))}
          value={tags}
          onChange={onTags}
        />
      )}
    </div>
  );
}
