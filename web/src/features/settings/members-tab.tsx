'use client';

import { KeyRound, MailPlus, Shield, UserMinus, UserPlus, Users } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { inWords } from '@/ui/format';
import { Input } from '@/ui/inputs';
import { Menu, MenuItem } from '@/ui/menu';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { ACTIONS, Intro, MEMBER_ROLES, RevealDialog, type Revealed, type Role, useRoleField } from './parts';

const Members = graphql(`
  query Members($workspace: String!, $manages: Boolean!) {
    workspace(slug: $workspace) {
      members { id email name role joinedAt }
      invitations @include(if: $manages) { email role }
    }
  }
`);
const Invite = graphql(`
  mutation Invite($workspace: String!, $email: String!, $role: Role!) {
    inviteMember(workspace: $workspace, email: $email, role: $role) { email link mailed }
  }
`);
const Withdraw = graphql(`
  mutation Withdraw($workspace: String!, $email: String!) { revokeInvitation(workspace: $workspace, email: $email) }
`);
const SetRole = graphql(`
  mutation SetRole($workspace: String!, $email: String!, $role: Role!) {
    setMemberRole(workspace: $workspace, email: $email, role: $role) { id role }
  }
`);
const Remove = graphql(`
  mutation RemoveMember($workspace: String!, $email: String!) { removeMember(workspace: $workspace, email: $email) }
`);
const ResetLink = graphql(`
  mutation ResetLink($email: String!) { createPasswordResetLink(email: $email) }
`);

/** A member, or someone who is invited and has no name here yet. */
interface Person {
  email: string;
  role: Role;
  name?: string;
  joinedAt?: string;
}

function InviteDialog({ invite, onClose }: { invite(person: Person): Promise<void>; onClose(): void }) {
  const [role, roleField] = useRoleField(MEMBER_ROLES, 'VIEWER');
  return (
    <FormDialog
      title="Invite someone"
      action="Invite"
      onClose={onClose}
      onSubmit={({ email = '' }) => invite({ email, role })}
    >
      <Field name="email" label="E-mail address">
        <Input required type="email" autoComplete="off" />
      </Field>
      {roleField}
    </FormDialog>
  );
}

function RoleDialog({ person: { email, role: current }, onClose }: { person: Person; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [role, roleField] = useRoleField(MEMBER_ROLES, current);
  return (
    <FormDialog
      title={`Change the role of ${email}`}
      action="Change role"
      onClose={onClose}
      onSubmit={() => mutate(SetRole, { workspace, email, role })}
    >
      {roleField}
    </FormDialog>
  );
}

export function MembersTab() {
  const { workspace, lacks, me } = useWorkspace();
  const disabledReason = lacks('manage');
  const [reading] = useQuery({ query: Members, variables: { workspace, manages: !disabledReason } });
  const found = reading.data?.workspace;
  const rows: Person[] | undefined = found && [...found.members, ...(found.invitations ?? [])];
  const [inviting, setInviting] = useState(false);
  const [changing, setChanging] = useState<Person>();
  const [removing, setRemoving] = useState<Person>();
  const [revealed, reveal] = useState<Revealed>();

  async function invite(person: Person) {
    const { email, link, mailed } = (await mutate(Invite, { workspace, email: person.email, role: person.role }))
      .inviteMember;
    const sent = mailed ? 'This link has been mailed to them.' : 'No mail was sent, so pass this link on yourself.';
    reveal({ title: `${email} is invited`, description: `${sent} It works once, within 7 days.`, text: link });
  }

  async function resetPassword({ email }: Person) {
    const text = (await mutate(ResetLink, { email })).createPasswordResetLink;
    reveal({
      title: `Reset link for ${email}`,
      description: 'Whoever has it can set their password, once, within an hour.',
      text,
    });
  }

  const actions = (person: Person) => (
    <Menu label={`Actions for ${person.email}`}>
      {person.joinedAt ? (
        <>
          <MenuItem icon={Shield} disabledReason={disabledReason} onSelect={() => setChanging(person)}>
            Change role
          </MenuItem>
          {me.administrator && (
            <MenuItem icon={KeyRound} onSelect={() => resetPassword(person)}>
              Make a password reset link
            </MenuItem>
          )}
          <MenuItem icon={UserMinus} danger disabledReason={disabledReason} onSelect={() => setRemoving(person)}>
            Remove
          </MenuItem>
        </>
      ) : (
        <>
          <MenuItem icon={MailPlus} onSelect={() => invite(person)}>
            Invite again
          </MenuItem>
          <MenuItem icon={UserMinus} danger onSelect={() => mutate(Withdraw, { workspace, email: person.email })}>
            Withdraw
          </MenuItem>
        </>
      )}
    </Menu>
  );

  return (
    <>
      <Intro
        action={
          <Button variant="primary" icon={UserPlus} disabledReason={disabledReason} onClick={() => setInviting(true)}>
            Invite
          </Button>
        }
      >
        Who can open this workspace, and what each may do.
      </Intro>
      <Table
        label="Members"
        list={{ ...reading, rows }}
        rowKey={({ email }) => email}
        columns={[
          { header: 'Address', width: '2fr', cell: ({ email }) => <span className="font-medium">{email}</span> },
          {
            header: 'Name',
            width: '2fr',
            wideOnly: true,
            cell: ({ name }) => name ?? <span className="text-muted">–</span>,
          },
          { header: 'Role', width: '72px', cell: ({ role }) => inWords(role) },
          {
            header: 'Joined',
            width: '1fr',
            cell: ({ joinedAt }) => (joinedAt ? <Time at={joinedAt} relative /> : <Badge>Invited</Badge>),
          },
          { ...ACTIONS, cell: actions },
        ]}
        empty={
          <EmptyState icon={Users} title="No members yet">
            Invite the people who should work here.
          </EmptyState>
        }
      />
      {inviting && <InviteDialog invite={invite} onClose={() => setInviting(false)} />}
      {changing && <RoleDialog person={changing} onClose={() => setChanging(undefined)} />}
      {removing && (
        <FormDialog
          danger
          title={`Remove ${removing.email}?`}
          description="They lose access at once. Tokens that they made go on working until you revoke them."
          action="Remove"
          onClose={() => setRemoving(undefined)}
          onSubmit={() => mutate(Remove, { workspace, email: removing.email })}
        />
      )}
      {revealed && !inviting && <RevealDialog {...revealed} onClose={() => reveal(undefined)} />}
    </>
  );
}
