'use client';

import Link from 'next/link';
import { useQuery } from 'urql';
import { callAuth } from '@/client/auth';
import { mutate } from '@/client/client';
import { messageOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useUrlState } from '@/client/use-url-state';
import { LinkButton } from '@/ui/button';
import { Doorway, Opening } from '@/ui/doorway';
import { Form, Submit } from '@/ui/form';
import { Callout } from '@/ui/states';
import { EmailField, NameField, NewPasswordField, PasswordField, SingleSignOn, useVisitor } from './fields';

const Invitation = graphql(`
  query Invitation($token: String!) {
    invitation(token: $token) { email role workspaceName hasAccount }
  }
`);

const Accept = graphql(`
  mutation AcceptInvitation($token: String!) { acceptInvitation(token: $token) { slug } }
`);

export function InvitationPage() {
  const [{ token }] = useUrlState({ token: '' });
  const [{ data, error }] = useQuery({ query: Invitation, variables: { token } });
  const visitor = useVisitor().data;

  if (error)
    return (
      <Doorway title="This invitation cannot be used" description={messageOf(error)}>
        <LinkButton href="/sign-in">Sign in</LinkButton>
      </Doorway>
    );
  if (!data || !visitor) return <Opening />;
  const { email, role, workspaceName, hasAccount } = data.invitation;
  const signedIn = visitor.me?.email === email;

  async function join(values: Record<string, string>) {
    if (!signedIn)
      await (hasAccount ? callAuth('sign-in/email', values) : callAuth('sign-up/email', { ...values, token }));
    const { acceptInvitation } = await mutate(Accept, { token });
    location.assign(`/?w=${acceptInvitation.slug}`);
  }

  return (
    <Doorway title={`Join ${workspaceName}`} description={`${email} is invited as ${role.toLowerCase()}.`}>
      {visitor.me && !signedIn && <Callout>Joining signs you out as {visitor.me.email}.</Callout>}
      <Form onSubmit={join} footer={<Submit className="grow">Join the workspace</Submit>}>
        {!signedIn && (
          <>
            {!hasAccount && <NameField />}
            <EmailField fixed={email} />
            {hasAccount ? <PasswordField /> : <NewPasswordField />}
          </>
        )}
      </Form>
      {!signedIn && (
        <SingleSignOn provider={visitor.instance.singleSignOn} next={location.pathname + location.search} />
      )}
      {!signedIn && hasAccount && (
        <Link href="/reset-password" prefetch={false} className="link self-center text-xs">
          Forgot your password, or never chose one?
        </Link>
      )}
    </Doorway>
  );
}
