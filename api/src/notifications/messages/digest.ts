import type { NotificationType, RecordKind } from '@belfry/db';
import { fit, greatest, type Part } from './fit';
import { link, type Message, whole } from './render';

interface DigestEntry {
  jobName: string;
  type: NotificationType;
  kind: RecordKind;
}

/** In the order of urgency, since the last are the first to be only counted. */
const HEADINGS = {
  ABNORMAL: 'Failed',
  BLOCKED: 'Waiting for a person',
  UNCOMPLETED: 'Late',
  BUSY: 'Kept waiting',
  CANCEL: 'Cancelled or paused',
  MODIFIED: 'Changed',
  RECOVERY: 'Recovered',
  RERUN: 'Repaired',
  SUCCESS: 'Succeeded',
};

/** One message for many records. It names as many jobs as the service has room for, and counts the rest. */
export function digest(workspace: string, url: string, entries: DigestEntry[]): Message {
  const groups = Object.entries(HEADINGS).flatMap(([key, heading]) => {
    const own = entries.filter(({ kind, type }) => (kind === 'RECOVERY' ? kind : type) === key);
    return own.length > 0 ? { heading, jobs: [...new Set(own.map(({ jobName }) => jobName))] } : [];
  });

  function parts(names: number, spoken: boolean): Part[] {
    let room = names;
    const lines = groups.flatMap(({ heading, jobs }) => {
      const named = jobs.slice(0, room);
      room -= named.length;
      const rest = jobs.length - named.length;
      const counted = named.length === 0 ? `${rest} ${rest === 1 ? 'job' : 'jobs'}` : rest ? ` and ${rest} more` : '';
      return [`\n${heading}: `, whole(named.join(', ')), `${counted}.`];
    });
    const title = [`${entries.length} notifications came close together (`, whole(workspace), ').'];
    return [...title, ...lines, ...(spoken ? [] : ['\nOpen: ', link(url)])];
  }

  return {
    subject: `[${workspace}] ${entries.length} notifications`,
    render(format, style) {
      const { limit, size = (text: string) => text.length } = format;
      const spoken = style === 'spoken';
      const uncut = (names: number) => fit(parts(names, spoken), { ...format, limit: Number.MAX_SAFE_INTEGER });
      const names = greatest(entries.length, (count) => size(uncut(count)) <= limit);
      return fit(parts(Math.max(names, 0), spoken), format);
    },
  };
}
