'use client';

import { useEffect, useState } from 'react';
import { useQuery } from 'urql';
import { signOut } from '@/client/auth';
import { mutate } from '@/client/client';
import { codeOf, FieldError, messageOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { Button, LinkButton } from '@/ui/button';
import { Doorway, Opening } from '@/ui/doorway';
import { Field, Form, Submit } from '@/ui/form';
import { Checkbox, Input } from '@/ui/inputs';

const Creator = graphql(`
  query Creator { me { id administrator } workspaces { slug } }
`);
const Create = graphql(`
  mutation CreateWorkspace($slug: String!, $name: String!, $trusted: Boolean!) {
    createWorkspace(slug: $slug, name: $name, trusted: $trusted) { slug }
  }
`);

const slugOf = (name: string) =>
  (
    name
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  )
    .join('-')
    .slice(0, 63);

export function NewWorkspacePage() {
  const [{ data, error }] = useQuery({ query: Creator });
  const [name, setName] = useState('');
  const [typedSlug, setSlug] = useState<string>();
  const [trusted, setTrusted] = useState(false);
  const slug = typedSlug ?? slugOf(name);
  const isFirst = data?.workspaces.length === 0;

  useEffect(() => {
    if (codeOf(error) === 'UNAUTHENTICATED') location.replace('/sign-in?next=/new-workspace');
  }, [error]);

  async function create() {
    await mutate(Create, { slug, name, trusted }).catch((error) => {
      throw codeOf(error) === 'CONFLICT' ? new FieldError('slug', messageOf(error)) : error;
    });
    location.assign(`/?w=${slug}`);
  }

  if (!data && !error) return <Opening />;
  return (
    <Doorway
      title="Create a workspace"
      description={
        isFirst
          ? 'You are in none yet. Create one, or open the invitation that you were sent.'
          : 'It has its own jobs, secrets and members.'
      }
    >
      <Form
        onSubmit={create}
        footer={
          <>
            {isFirst ? <Button onClick={signOut}>Sign out</Button> : <LinkButton href="/">Cancel</LinkButton>}
            <Submit className="grow">Create workspace</Submit>
          </>
        }
      >
        <Field name="name" label="Name">
          <Input required autoFocus autoComplete="off" value={name} onChange={({ target }) => setName(target.value)} />
        </Field>
        <Field name="slug" label="Slug" hint="Its name in links and in the API. It cannot be changed.">
          <Input
            required
            autoComplete="off"
            autoCapitalize="off"
            value={slug}
            onChange={({ target }) => setSlug(target.value)}
          />
        </Field>
        {data?.me?.administrator && (
          <Checkbox label="Trusted: it may run commands on the server" checked={trusted} onChange={setTrusted} />
        )}
      </Form>
    </Doorway>
  );
}
