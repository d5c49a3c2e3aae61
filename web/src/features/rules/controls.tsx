'use client';

import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { FormDialog } from '@/ui/dialog';
import { count } from '@/ui/format';
import { Switch } from '@/ui/inputs';
import { toast } from '@/ui/toast';
import type { Rule } from './rule';

const SetEnabled = graphql(`
  mutation SetRuleEnabled($workspace: String!, $rule: String!, $enabled: Boolean!) {
    setNotificationRuleEnabled(workspace: $workspace, rule: $rule, enabled: $enabled) { id enabled }
  }
`);

const Delete = graphql(`
  mutation DeleteRules($workspace: String!, $rules: [String!]!) { deleteNotificationRules(workspace: $workspace, rules: $rules) }
`);

export function RuleSwitch({ rule, label }: { rule: Rule; label?: string }) {
  const { workspace, lacks } = useWorkspace();
  return (
    <Switch
      label={label ?? `${rule.name} is on`}
      hideLabel={!label}
      checked={rule.enabled}
      disabledReason={lacks('edit')}
      onChange={(enabled) => mutate(SetEnabled, { workspace, rule: rule.name, enabled })}
    />
  );
}

export function DeleteRulesDialog({ rules, onDone, onClose }: { rules: string[]; onDone(): void; onClose(): void }) {
  const { workspace } = useWorkspace();
  const what = rules.length === 1 ? rules.join() : count(rules.length, 'rule');
  async function remove() {
    await mutate(Delete, { workspace, rules });
    toast(`Deleted ${what}`);
    onDone();
  }
  return (
    <FormDialog
      danger
      title={`Delete ${what}?`}
      description="A deleted rule’s open incidents close, and its records stay. To only pause a rule, switch it off."
      action="Delete"
      onClose={onClose}
      onSubmit={remove}
    />
  );
}
