import { Check, CircleCheck, Siren } from 'lucide-react';
import { type FragmentOf, graphql } from '@/client/graphql';
import { Badge } from '@/ui/badge';
import { AcknowledgeButtonFragment, isAcknowledged } from './acknowledge-button';

export const IncidentFields = graphql(
  `fragment IncidentFields on Incident {
    type summary ruleName runId task failureCount flapping openedAt closedAt job { id name } ...AcknowledgeButtonFragment
  }`,
  [AcknowledgeButtonFragment],
);

export type Incident = FragmentOf<typeof IncidentFields>;

export function IncidentBadge({ incident }: { incident: Incident }) {
  if (incident.closedAt)
    return (
      <Badge tone="good" icon={CircleCheck}>
        Closed
      </Badge>
    );
  if (isAcknowledged(incident))
    return (
      <Badge tone="warn" icon={Check}>
        Acknowledged
      </Badge>
    );
  return (
    <Badge tone="bad" icon={Siren}>
      {incident.flapping ? 'Flapping' : 'Open'}
    </Badge>
  );
}
