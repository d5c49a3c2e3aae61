import {
  BellOff,
  Check,
  CircleCheck,
  CircleSlash,
  CircleX,
  Clock,
  FlaskConical,
  Funnel,
  Layers,
  type LucideIcon,
  Timer,
} from 'lucide-react';
import { type FragmentOf, graphql } from '@/client/graphql';
import { Badge, type Tone } from '@/ui/badge';

export const RecordFields = graphql(`
  fragment RecordFields on Notification {
    id createdAt kind type status reason manual ruleName actionName jobName destination medium
    runId incidentId message deliveryAttempts sentAt nextTryAt
  }
`);

export type NotificationRecord = FragmentOf<typeof RecordFields>;

export const STATUSES: Record<
  NotificationRecord['status'],
  { label: string; tone: Tone; icon: LucideIcon; meaning: string }
> = {
  SENT: { label: 'Sent', tone: 'good', icon: CircleCheck, meaning: 'The service accepted it.' },
  PENDING: { label: 'Pending', tone: 'busy', icon: Clock, meaning: 'It is waiting for its turn to be sent.' },
  FAILED: { label: 'Failed', tone: 'bad', icon: CircleX, meaning: 'It could not be delivered.' },
  GROUPED: { label: 'Grouped', tone: 'neutral', icon: Layers, meaning: 'Another message already covers it.' },
  THROTTLED: { label: 'Throttled', tone: 'neutral', icon: Timer, meaning: 'The last message was too recent.' },
  ACKED: { label: 'Acknowledged', tone: 'neutral', icon: Check, meaning: 'Someone had acknowledged the action.' },
  SILENCED: { label: 'Silenced', tone: 'neutral', icon: BellOff, meaning: 'A silence covered the job.' },
  FILTERED: { label: 'Filtered', tone: 'neutral', icon: Funnel, meaning: 'The channel does not take this outcome.' },
  SUPPRESSED: { label: 'Suppressed', tone: 'neutral', icon: CircleSlash, meaning: 'Nothing was to be sent.' },
  SIMULATED: { label: 'Simulated', tone: 'neutral', icon: FlaskConical, meaning: 'Nothing was really sent.' },
};

export const EVENTS: Record<NotificationRecord['type'], string> = {
  ABNORMAL: 'Failure',
  BLOCKED: 'Held run',
  UNCOMPLETED: 'Late run',
  BUSY: 'Long wait',
  SUCCESS: 'Success',
  RERUN: 'Repair',
  CANCEL: 'Cancellation',
  MODIFIED: 'Change',
};

const KINDS = {
  ALERT: '',
  REMINDER: 'reminder',
  RECOVERY: 'resolved',
  ACKNOWLEDGEMENT: 'acknowledged',
  UNDELIVERED: 'not delivered',
  TROUBLE: 'in Belfry itself',
};

/** What a record is about: "Failure", or "Failure, reminder". */
export const eventOf = ({ type, kind, manual }: Pick<NotificationRecord, 'type' | 'kind' | 'manual'>) =>
  [EVENTS[type], KINDS[kind], manual && 'by hand'].filter(Boolean).join(', ');

type StatusAndReason = Pick<NotificationRecord, 'status' | 'reason'>;

/** A PENDING record has a reason only once a try has failed. */
export const lookOf = ({ status, reason }: StatusAndReason) =>
  status === 'PENDING' && reason ? { ...STATUSES.PENDING, label: 'Retrying', tone: 'warn' as const } : STATUSES[status];

export function RecordStatus({ record }: { record: StatusAndReason }) {
  const { label, tone, icon } = lookOf(record);
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}

/** A message's first line, and on one line what it adds to that. */
export function gistOf(message: string | null, workspace: string) {
  const [first = '', ...rest] = (message ?? '').split('\n').filter(Boolean);
  const more = rest
    .filter((line) => !/^(State|Open|Last log lines):/.test(line))
    .map((line) => line.replace(/^Reason: /, ''));
  return { title: first.replace(` (${workspace})`, ''), more: more.join(' · ') };
}
