'use client';

import Link from 'next/link';
import { useState } from 'react';
import { callAuth } from '@/client/auth';
import { useUrlState } from '@/client/use-url-state';
import { LinkButton } from '@/ui/button';
import { Doorway, Opening } from '@/ui/doorway';
import { Form, Submit } from '@/ui/form';
import { EmailField, NewPasswordField, useVisitor } from './fields';

const Outcome = (words: { title: string; description: string }) => (
  <Doorway {...words}>
    <LinkButton href="/sign-in">Go to sign-in</LinkButton>
  </Doorway>
);

export function ResetPasswordPage() {
  const [{ token }] = useUrlState({ token: '' });
  const [done, setDone] = useState(false);
  const { data, fetching } = useVisitor();

  async function submit({ email, password }: Record<string, string>) {
    await (token
      ? callAuth('reset-password', { token, newPassword: password })
      : callAuth('request-password-reset', { email }));
    setDone(true);
  }

  if (fetching) return <Opening />;
  if (done && token) return <Outcome title="Your password is changed" description="Sign in with the new one." />;
  if (done)
    return (
      <Outcome title="Check your mail" description="If that address has an account, a link is on its way to it." />
    );
  if (!token && data?.instance.mail === false)
    return (
      <Outcome
        title="Ask the administrator"
        description="This Belfry has no mail server, so it cannot send you a link. If you are the administrator, run “belfry reset-password” on the server, which prints one."
      />
    );
  return (
    <Doorway title={token ? 'Choose a new password' : 'Reset your password'}>
      <Form
        key={token}
        onSubmit={submit}
        footer={<Submit className="grow">{token ? 'Change password' : 'Send me a link'}</Submit>}
      >
        {token ? <NewPasswordField label="New password" /> : <EmailField />}
      </Form>
      {token && (
        <Link href="/reset-password" prefetch={false} className="link self-center text-xs">
          Ask for a new link
        </Link>
      )}
    </Doorway>
  );
}
