'use client';

import { useQuery } from 'urql';
import { callAuth } from '@/client/auth';
import { graphql } from '@/client/graphql';
import { Button } from '@/ui/button';
import { Field } from '@/ui/form';
import { Input } from '@/ui/inputs';

const SHORTEST_PASSWORD = 10;

const Visitor = graphql(`
  query Visitor {
    me { id email }
    instance { setupPending openSignUp mail singleSignOn }
  }
`);

export const useVisitor = () => useQuery({ query: Visitor })[0];

export const NameField = () => (
  <Field name="name" label="Your name">
    <Input required autoComplete="name" autoFocus />
  </Field>
);

export const EmailField = ({ fixed }: { fixed?: string }) => (
  <Field name="email" label="E-mail address">
    <Input required type="email" autoComplete="username" defaultValue={fixed} readOnly={Boolean(fixed)} />
  </Field>
);

export const PasswordField = () => (
  <Field name="password" label="Password">
    <Input required type="password" autoComplete="current-password" />
  </Field>
);

export const NewPasswordField = ({ label = 'Password' }: { label?: string }) => (
  <Field name="password" label={label} hint={`At least ${SHORTEST_PASSWORD} characters.`}>
    <Input required type="password" autoComplete="new-password" minLength={SHORTEST_PASSWORD} />
  </Field>
);

export function SingleSignOn({ provider, next }: { provider: string | null | undefined; next: string }) {
  async function leave() {
    const { url } = await callAuth('sign-in/social', {
      provider: 'oidc',
      callbackURL: next,
      errorCallbackURL: '/sign-in',
    });
    if (url) location.assign(url);
  }
  return provider && <Button onClick={leave}>Continue with {provider}</Button>;
}
