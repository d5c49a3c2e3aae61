'use client';

import { BellRing, SearchX } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { refetchFailed } from '@/client/refetch';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { JobPicker } from '@/features/jobs/job-picker';
import { Button, LinkButton } from '@/ui/button';
import { SearchInput } from '@/ui/inputs';
import { PageHeader, Toolbar } from '@/ui/page';
import { EmptyState, ErrorState, LoadingState } from '@/ui/states';
import { RuleForm, RuleQuery } from './rule-form';
import { NewRuleButton, RulesTable } from './rules-table';

function SavedRule({ name }: { name: string }) {
  const { workspace, href } = useWorkspace();
  const [{ data, error }] = useQuery({ query: RuleQuery, variables: { workspace, name } });
  const rule = data?.workspace.notificationRule;
  const [last, setLast] = useState(rule);
  if (rule && rule !== last) setLast(rule);
  const missing = (
    <>
      <PageHeader title={name} trail={[{ label: 'Rules', href: href('/rules') }]} />
      {error ? <ErrorState error={error} retry={refetchFailed} /> : !data && <LoadingState />}
      {data && (
        <EmptyState
          icon={SearchX}
          title="There is no such rule"
          action={<LinkButton href={href('/rules')}>See all rules</LinkButton>}
        />
      )}
    </>
  );
  return last ? <RuleForm rule={last} job="" gone={data && !rule && missing} /> : missing;
}

export function RulesPage() {
  const [url, change] = useUrlState({ rule: '', new: '', job: '', search: '' });
  const { job, search } = url;
  if (url.rule) return <SavedRule key={url.rule} name={url.rule} />;
  if (url.new) return <RuleForm rule={null} job={job} />;

  const empty =
    job || search ? (
      <EmptyState
        icon={SearchX}
        title="No rule matches"
        action={<Button onClick={() => change({ job: '', search: '' })}>Clear filters</Button>}
      />
    ) : (
      <EmptyState icon={BellRing} title="No rules, so nobody is told anything" action={<NewRuleButton />}>
        A rule picks the events that matter, and says who hears of them. Start with one for failed runs of all jobs.
      </EmptyState>
    );
  return (
    <>
      <PageHeader title="Rules">
        <NewRuleButton job={job} />
      </PageHeader>
      <Toolbar>
        <SearchInput label="Search rules" value={search} onChange={(search) => change({ search }, 'replace')} />
        <JobPicker value={job} onChange={(job) => change({ job })} />
      </Toolbar>
      <RulesTable job={job} search={search} empty={empty} />
    </>
  );
}
