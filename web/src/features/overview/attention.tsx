'use client';

import {
  BellOff,
  Check,
  ChevronRight,
  CircleCheck,
  Hand,
  type LucideIcon,
  MailX,
  Pause,
  ServerOff,
  Siren,
} from 'lucide-react';
import Link from 'next/link';
import type { ReactNode } from 'react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { AcknowledgeButton, isAcknowledged } from '@/features/incidents/acknowledge-button';
import { type Incident, IncidentFields } from '@/features/incidents/incident';
import { useIncidentChanges } from '@/features/incidents/use-incident-changes';
import { useQueueChanges } from '@/features/settings/use-queue-changes';
import { Badge, type Tone } from '@/ui/badge';
import { count, DAY, HOUR } from '@/ui/format';
import { Card } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { Time, useNow } from '@/ui/time';

const AttentionQuery = graphql(
  `
  query Attention($workspace: String!, $since: DateTime!) {
    workspace(slug: $workspace) {
      eventCursor
      incidents(first: 8, open: true) {
        nodes { ...IncidentFields }
        pageInfo { hasNextPage }
      }
      runs(first: 5, states: [BLOCKED, PAUSED]) {
        nodes { id state trigger reason createdAt job { id name } }
        pageInfo { hasNextPage }
      }
      notifications(first: 3, statuses: [FAILED], from: $since) {
        nodes { id destination jobName reason createdAt }
        pageInfo { hasNextPage }
      }
      missingWorkers { name waiting }
      rulesThatReachNobody { id name reachesNobody }
    }
  }`,
  [IncidentFields],
);

const BLOCKED = { kind: 'Blocked run', tone: 'warn', icon: Hand } as const;

/** Each rule opens an incident of its own, so one failure can be listed twice. */
const titleOf = ({ id, job, type, ruleName }: Incident, all: Incident[]) =>
  all.some((other) => other.id !== id && other.job.name === job.name && other.type === type)
    ? `${job.name} · ${ruleName}`
    : job.name;

interface ItemProps {
  kind: string;
  tone: Tone;
  icon: LucideIcon;
  title: string;
  detail: string | null;
  href: string;
  at?: string;
  action?: ReactNode;
}

function Item({ kind, tone, icon, title, detail, href, at, action }: ItemProps) {
  return (
    <li className="relative grid min-h-12 grid-cols-[1fr_auto] items-center gap-x-4 gap-y-1 px-4 py-2 hover:bg-sunken lg:grid-cols-[8.5rem_1fr_auto]">
      <span className="max-lg:col-start-1">
        <Badge tone={tone} icon={icon}>
          {kind}
        </Badge>
      </span>
      <Link
        href={href}
        prefetch={false}
        className="min-w-0 after:absolute after:inset-0 max-lg:col-span-2 max-lg:row-start-2 max-lg:line-clamp-3 lg:truncate"
      >
        <span className="mr-2 font-medium">{title}</span> <span className="text-muted">{detail}</span>
      </Link>
      <span className="flex items-center gap-3 text-muted [&_:is(button,time)]:relative">
        {action}
        {at && (
          <span className="min-w-14 text-right">
            <Time at={at} relative />
          </span>
        )}
        <ChevronRight className="size-3.5" />
      </span>
    </li>
  );
}

const More = ({ href, children }: { href: string; children: string }) => (
  <li className="px-4 py-2">
    <Link href={href} prefetch={false} className="link">
      {children}
    </Link>
  </li>
);

export function Attention() {
  const { workspace, href } = useWorkspace();
  const since = useNow((now) => new Date(now - (now % HOUR) - DAY).toISOString());
  const [reading] = useQuery({ query: AttentionQuery, variables: { workspace, since } });
  useQueueChanges(reading);
  useIncidentChanges(reading);

  return (
    <Card title="Needs a person" flush>
      <Loaded reading={reading}>
        {({ workspace: { incidents, runs, notifications, missingWorkers, rulesThatReachNobody } }) => (
          <>
            <ul className="peer divide-y">
              {incidents.nodes.map((incident) => (
                <Item
                  key={incident.id}
                  {...(isAcknowledged(incident)
                    ? { kind: 'Acknowledged', tone: 'neutral', icon: Check }
                    : incident.type === 'BLOCKED'
                      ? BLOCKED
                      : { kind: 'Incident', tone: 'bad', icon: Siren })}
                  action={<AcknowledgeButton incident={incident} className="text-ink" />}
                  title={titleOf(incident, incidents.nodes)}
                  detail={`${runs.nodes.find(({ id }) => id === incident.runId)?.reason ?? incident.summary}${incident.failureCount > 1 ? ` (${incident.failureCount} times)` : ''}`}
                  at={incident.openedAt}
                  href={
                    incident.runId
                      ? href('/run', { id: incident.runId, task: incident.task })
                      : href('/incidents', { id: incident.id })
                  }
                />
              ))}
              {incidents.pageInfo.hasNextPage && <More href={href('/incidents')}>All open incidents</More>}
              {runs.nodes
                .filter(({ id }) => !incidents.nodes.some(({ runId }) => runId === id))
                .map(({ id, state, trigger, job, reason, createdAt }) => (
                  <Item
                    key={id}
                    {...(state === 'PAUSED' ? { kind: 'Paused run', tone: 'warn', icon: Pause } : BLOCKED)}
                    title={trigger === 'TEST' ? `${job.name} (test)` : job.name}
                    detail={reason}
                    at={createdAt}
                    href={href('/run', { id })}
                  />
                ))}
              {runs.pageInfo.hasNextPage && (
                <More href={`${href('/runs')}&state=BLOCKED&state=PAUSED`}>All blocked and paused runs</More>
              )}
              {notifications.nodes.map(({ id, destination, jobName, reason, createdAt }) => (
                <Item
                  key={id}
                  kind="Not delivered"
                  tone="bad"
                  icon={MailX}
                  title={destination}
                  detail={`About ${jobName}. ${reason ?? ''}`}
                  at={createdAt}
                  href={href('/records', { record: id })}
                />
              ))}
              {notifications.pageInfo.hasNextPage && (
                <More href={href('/records', { status: 'FAILED' })}>All failed deliveries</More>
              )}
              {missingWorkers.map(({ name, waiting }) => (
                <Item
                  key={name}
                  kind="No worker"
                  tone="warn"
                  icon={ServerOff}
                  title={name}
                  detail={`${count(waiting, 'task waits', 'tasks wait')} on this queue, and no worker serves it.`}
                  href={href('/settings', { tab: 'queues' })}
                />
              ))}
              {rulesThatReachNobody.map(({ name, reachesNobody }) => (
                <Item
                  key={name}
                  kind="Reaches nobody"
                  tone="warn"
                  icon={BellOff}
                  title={name}
                  detail={reachesNobody}
                  href={href('/rules', { rule: name })}
                />
              ))}
            </ul>
            <p className="hidden items-center gap-2 px-4 py-5 text-muted peer-empty:flex">
              <CircleCheck className="text-good" />
              <span>
                <span className="font-medium text-ink">All quiet.</span> No open incident, held run, failed delivery or
                missing worker.
              </span>
            </p>
          </>
        )}
      </Loaded>
    </Card>
  );
}
