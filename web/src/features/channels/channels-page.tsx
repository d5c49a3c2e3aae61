'use client';

import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { useRecorded } from '@/features/records/use-recorded';
import { PageBody, PageHeader } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { ChannelFields } from './channel-dialog';
import { ChannelsCard } from './channels-card';
import { SettingsCard, SettingsFields } from './settings-card';
import { TopicFields, TopicsCard } from './topics-card';

const Channels = graphql(
  `
  query Channels($workspace: String!) {
    workspace(slug: $workspace) {
      id
      eventCursor
      channels { ...ChannelFields }
      topics { ...TopicFields }
      notificationSettings { ...NotificationSettingsFields }
    }
  }
`,
  [ChannelFields, TopicFields, SettingsFields],
);

export function ChannelsPage() {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Channels, variables: { workspace } });
  useRecorded(reading);

  return (
    <>
      <PageHeader title="Channels and topics" />
      <Loaded reading={reading}>
        {({ workspace: { id, channels, topics, notificationSettings } }) => (
          <PageBody key={id}>
            <ChannelsCard channels={channels} />
            <TopicsCard topics={topics} channels={channels} />
            <SettingsCard settings={notificationSettings} channels={channels} />
          </PageBody>
        )}
      </Loaded>
    </>
  );
}
