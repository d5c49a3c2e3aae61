'use client';

import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { UsageTab } from '@/features/usage/usage-tab';
import { PageHeader } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Tabs } from '@/ui/tabs';
import { AccountTab } from './account-tab';
import { AuditTab } from './audit-tab';
import { MembersTab } from './members-tab';
import { QueuesTab } from './queues-tab';
import { ScriptsTab } from './scripts-tab';
import { SecretsTab } from './secrets-tab';
import { TokensTab } from './tokens-tab';
import { WorkspaceTab } from './workspace-tab';

const unless = (reason: string | undefined, content: ReactNode) =>
  reason ? (
    <EmptyState icon={Lock} title="You cannot see this">
      {reason}
    </EmptyState>
  ) : (
    content
  );

export function SettingsPage() {
  const { lacks, workspace } = useWorkspace();
  const [{ tab }, change] = useUrlState({ tab: '' });
  return (
    <>
      <PageHeader title="Settings" />
      <Tabs
        key={workspace}
        label="Settings"
        value={tab}
        onChange={(tab) => change({ tab })}
        tabs={[
          { value: 'members', label: 'Members', content: <MembersTab /> },
          { value: 'tokens', label: 'Tokens', content: unless(lacks('manage'), <TokensTab />) },
          { value: 'secrets', label: 'Secrets', content: unless(lacks('edit'), <SecretsTab />) },
          { value: 'scripts', label: 'Scripts', content: <ScriptsTab /> },
          { value: 'queues', label: 'Queues and workers', content: <QueuesTab /> },
          { value: 'usage', label: 'Usage', content: <UsageTab /> },
          { value: 'audit', label: 'Audit log', content: <AuditTab /> },
          { value: 'workspace', label: 'Workspace', content: <WorkspaceTab /> },
          { value: 'account', label: 'My account', content: <AccountTab /> },
        ]}
      />
    </>
  );
}
