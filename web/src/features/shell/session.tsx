'use client';

import { useSearchParams } from 'next/navigation';
import { type ReactNode, useEffect, useMemo } from 'react';
import { useQuery } from 'urql';
import { codeOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { refetchAll, refetchFailed } from '@/client/refetch';
import { openSocket } from '@/client/socket';
import { describeWorkspace, WorkspaceContext } from '@/client/workspace';
import { LinkButton } from '@/ui/button';
import { Doorway, Opening } from '@/ui/doorway';
import { ErrorState } from '@/ui/states';

const SessionQuery = graphql(`
  query Session {
    me { id email name administrator }
    workspaces { slug name role suspension { reason suspendedAt } }
  }
`);

const SIGNED_OUT = { me: null, workspaces: [] };

/** Lets in only a member, and settles the workspace: the address's `w`, else the one last used, else the first. */
export function Session({ children }: { children: ReactNode }) {
  const asked = useSearchParams().get('w');
  const [session] = useQuery({ query: SessionQuery });
  const data = codeOf(session.error) === 'UNAUTHENTICATED' ? SIGNED_OUT : session.data;

  const workspace = useMemo(() => {
    if (!data?.me) return null;
    const named = data.workspaces.find(({ slug }) => slug === (asked ?? localStorage.getItem('workspace')));
    const current = asked ? named : (named ?? data.workspaces[0]);
    return current ? describeWorkspace(current, data.workspaces, data.me) : null;
  }, [data, asked]);

  useEffect(() => {
    if (!data) return;
    if (!data.me) location.replace(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
    else if (data.workspaces.length === 0) location.replace('/new-workspace');
    else openSocket();
  }, [data]);

  useEffect(() => {
    if (!workspace) return;
    localStorage.setItem('workspace', workspace.workspace);
    const search = new URLSearchParams(location.search);
    search.set('w', workspace.workspace);
    if (!asked) history.replaceState(null, '', `?${search}`);
  }, [workspace, asked]);

  // Nothing tells of a changed account or of other workspaces, so coming back to the tab reads them again.
  useEffect(() => {
    const refresh = () => document.hidden || refetchAll();
    document.addEventListener('visibilitychange', refresh);
    return () => document.removeEventListener('visibilitychange', refresh);
  }, []);

  if (session.error && !data)
    return (
      <main className="flex h-dvh">
        <ErrorState error={session.error} retry={refetchFailed} />
      </main>
    );
  if (workspace) return <WorkspaceContext value={workspace}>{children}</WorkspaceContext>;
  if (!data?.me || data.workspaces.length === 0) return <Opening />;
  return (
    <Doorway
      title={`You are not in the workspace “${asked}”`}
      description={`Ask one of its admins to invite ${data.me.email}.`}
    >
      <LinkButton href="/" variant="primary">
        Go to my workspace
      </LinkButton>
    </Doorway>
  );
}
