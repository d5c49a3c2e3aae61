'use client';

import { FlaskConical, ScrollText, Trash } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { type ReactNode, useRef, useState } from 'react';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { Form, Submit } from '@/ui/form';
import { Menu, MenuItem } from '@/ui/menu';
import { PageBody, PageHeader } from '@/ui/page';
import { Callout } from '@/ui/states';
import { toast } from '@/ui/toast';
import { useVersionedSave } from '@/ui/use-versioned-save';
import { ActionsCard } from './actions-card';
import { type Backtest, BacktestCard, runBacktest } from './backtest-card';
import { DeleteRulesDialog, RuleSwitch } from './controls';
import { type Draft, draftOf, inputOf } from './draft';
import { MessageCard } from './message-card';
import { type Rule, RuleFields } from './rule';
import { TryDialog } from './try-dialog';
import { LimitsCard, WhenCard } from './when-card';

export const RuleQuery = graphql(
  `query Rule($workspace: String!, $name: String!) { workspace(slug: $workspace) { notificationRule(name: $name) { ...RuleFields } } }`,
  [RuleFields],
);

const Save = graphql(`
  mutation SaveRule($workspace: String!, $input: NotificationRuleInput!, $expectedVersion: Int) {
    saveNotificationRule(workspace: $workspace, input: $input, expectedVersion: $expectedVersion) { id name version }
  }
`);

interface Props {
  rule: Rule | null;
  job: string;
  /** Set once the rule has been deleted: what to show, unless there are changes that would be lost. */
  gone?: ReactNode;
}

/** Edits `rule` or, without one, makes a new one, which starts out for `job` if that is not empty. */
export function RuleForm({ rule, job, gone }: Props) {
  const { workspace, href, lacks } = useWorkspace();
  const router = useRouter();
  const [saved, setSaved] = useState(() => draftOf(rule, job));
  const [draft, setDraft] = useState(saved);
  const [replay, setReplay] = useState<{ of: Draft; result: Backtest }>();
  const [replaying, setReplaying] = useState(false);
  const [open, setOpen] = useState<'try' | 'delete'>();
  const versioned = useVersionedSave('rule', rule?.version, draft === saved);
  const asksForBacktest = useRef(false);
  const editing = { draft, change: (changes: Partial<Draft>) => setDraft((before) => ({ ...before, ...changes })) };

  // Until it is edited, the form follows the stored rule.
  const stored = JSON.stringify(rule);
  const [seen, setSeen] = useState(stored);
  if (seen !== stored) {
    setSeen(stored);
    if (draft === saved) {
      const next = draftOf(rule, job);
      setSaved(next);
      setDraft(next);
    }
  }

  async function backtest() {
    setReplaying(true);
    try {
      setReplay({
        of: draft,
        result: await runBacktest(workspace, inputOf({ ...draft, name: draft.name.trim() || 'New rule' })),
      });
    } finally {
      setReplaying(false);
    }
  }

  async function save() {
    const input = inputOf(draft);
    const { name } = await versioned(
      async (version) =>
        (await mutate(Save, { workspace, input, expectedVersion: gone ? 0 : version })).saveNotificationRule,
    );
    toast(`Saved ${name}`);
    setSaved(draft);
    if (!rule) router.replace(href('/rules', { rule: name }));
  }

  function submit() {
    const action = asksForBacktest.current ? backtest : save;
    asksForBacktest.current = false;
    return action();
  }

  if (gone && draft === saved) return gone;
  return (
    <>
      <Form onSubmit={submit} className="min-h-0 grow gap-0! *:[[role=alert]]:m-4">
        <PageHeader title={rule?.name ?? 'New rule'} trail={[{ label: 'Rules', href: href('/rules') }]}>
          {rule && (
            <>
              <span className="mr-2">
                <RuleSwitch rule={rule} label="On" />
              </span>
              <Button
                icon={FlaskConical}
                disabledReason={lacks('operate') ?? (draft !== saved && 'Save your changes first.')}
                onClick={() => setOpen('try')}
              >
                Try
              </Button>
            </>
          )}
          <Submit disabledReason={lacks('edit')}>{rule ? 'Save' : 'Create rule'}</Submit>
          {rule && (
            <Menu>
              <MenuItem icon={ScrollText} onSelect={() => router.push(href('/records', { rule: rule.name }))}>
                Its records
              </MenuItem>
              <MenuItem danger icon={Trash} disabledReason={lacks('edit')} onSelect={() => setOpen('delete')}>
                Delete
              </MenuItem>
            </Menu>
          )}
        </PageHeader>
        <PageBody>
          {gone && <Callout tone="warn">This rule has been deleted. Saving creates it again.</Callout>}
          {rule?.reachesNobody && <Callout tone="warn">This rule reaches nobody. {rule.reachesNobody}</Callout>}
          <div className="grid items-start gap-5 lg:grid-cols-[3fr_2fr]">
            <div className="flex min-w-0 flex-col gap-5">
              <WhenCard {...editing} isNew={!rule} />
              <ActionsCard {...editing} />
              <LimitsCard {...editing} />
            </div>
            <div className="flex min-w-0 flex-col gap-5 lg:sticky lg:top-5">
              <MessageCard {...editing} />
              <BacktestCard
                result={replay?.result}
                stale={replay?.of !== draft}
                busy={replaying}
                onAsk={() => {
                  asksForBacktest.current = true;
                }}
              />
            </div>
          </div>
        </PageBody>
      </Form>
      {rule && open === 'try' && <TryDialog rule={rule} onClose={() => setOpen(undefined)} />}
      {rule && open === 'delete' && (
        <DeleteRulesDialog
          rules={[rule.name]}
          onDone={() => router.push(href('/rules'))}
          onClose={() => setOpen(undefined)}
        />
      )}
    </>
  );
}
