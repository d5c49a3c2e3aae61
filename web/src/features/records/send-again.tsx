import { RotateCw } from 'lucide-react';
import type { ComponentProps } from 'react';
import { mutate } from '@/client/client';
import { forEach } from '@/client/for-each';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { count } from '@/ui/format';
import { toast } from '@/ui/toast';

const Resend = graphql(`
  mutation Resend($workspace: String!, $id: ID!) { resendNotification(workspace: $workspace, id: $id) { id } }
`);

/** With a `label`, it is only an icon. */
export function SendAgain({ ids, ...look }: { ids: string[] } & ComponentProps<typeof Button>) {
  const { workspace, lacks } = useWorkspace();
  async function resend() {
    await forEach(ids, (id) => mutate(Resend, { workspace, id }));
    toast(`Sending ${count(ids.length, 'record')} again`);
  }
  return (
    <Button icon={RotateCw} disabledReason={lacks('operate')} onClick={resend} {...look}>
      {!look.label && 'Send again'}
    </Button>
  );
}
