'use client';

import Link from 'next/link';
import { callAuth } from '@/client/auth';
import { useUrlState } from '@/client/use-url-state';
import { Doorway, Opening } from '@/ui/doorway';
import { Form, Submit } from '@/ui/form';
import { Callout } from '@/ui/states';
import { EmailField, NameField, NewPasswordField, PasswordField, SingleSignOn, useVisitor } from './fields';

/** Anyone can write `next` into a link, so it may lead only to a page of Belfry's own. */
const ownPage = (next: string) => (/^\/[a-z-]*(\?.*)?$/.test(next) ? next : '/');

const UNVERIFIED =
  'Your sign-on provider does not say that your address is verified. If its addresses can be trusted, whoever runs Belfry can set BELFRY_OIDC_TRUST_EMAIL.';

/** By the code that a refused single sign-on comes back with. */
const SIGN_ON_ERRORS = new Map([
  ['invitation_required', 'Your address has no account here. Ask a workspace’s admin for an invitation.'],
  ['email_not_verified', UNVERIFIED],
  ['account_not_linked', UNVERIFIED],
  [
    'email_not_found',
    'Your sign-on provider sent no e-mail address. It has to send the “email” claim, or whoever runs Belfry can set BELFRY_OIDC_TRUST_EMAIL to use your sign-in name.',
  ],
  ['access_denied', 'Your sign-on provider did not allow you to use Belfry. Ask whoever manages it.'],
]);

export function SignInPage() {
  const [url, change] = useUrlState({ next: '/', error: '', account: '' });
  const { data, fetching } = useVisitor();
  const instance = data?.instance;
  const next = ownPage(url.next);
  const joining = url.account === 'new';

  async function submit(values: Record<string, string>) {
    await callAuth(joining ? 'sign-up/email' : 'sign-in/email', values);
    location.assign(next);
  }

  if (fetching) return <Opening />;
  return (
    <Doorway title={joining ? 'Create your account' : 'Sign in to Belfry'}>
      {instance?.setupPending && (
        <Callout>Belfry has no administrator yet. The one-time link that “belfry start” printed creates one.</Callout>
      )}
      {url.error && (
        <Callout tone="bad">
          {SIGN_ON_ERRORS.get(url.error) ??
            'Single sign-on failed. Try again. If it keeps failing, the server’s log says why.'}
        </Callout>
      )}
      <Form onSubmit={submit} footer={<Submit className="grow">{joining ? 'Create account' : 'Sign in'}</Submit>}>
        {joining && <NameField />}
        <EmailField />
        {joining ? <NewPasswordField /> : <PasswordField />}
      </Form>
      <SingleSignOn provider={instance?.singleSignOn} next={next} />
      <p className="flex justify-center gap-5 text-xs">
        <Link href="/reset-password" prefetch={false} className="link">
          Forgot your password?
        </Link>
        {instance?.openSignUp && (
          <button type="button" className="link" onClick={() => change({ account: joining ? '' : 'new' })}>
            {joining ? 'I have an account' : 'Create an account'}
          </button>
        )}
      </p>
    </Doorway>
  );
}
