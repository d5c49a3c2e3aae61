import { UNREACHABLE } from './errors';

/** Calls one of the sign-in endpoints under /auth, and throws its message if it refuses. */
export async function callAuth(path: string, body: Record<string, unknown>): Promise<{ url?: string }> {
  const response = await fetch(`/auth/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer?.message ?? `Belfry answered with status ${response.status}.`);
  return answer;
}

export async function signOut() {
  await callAuth('sign-out', {});
  sessionStorage.clear();
  location.assign('/sign-in');
}
