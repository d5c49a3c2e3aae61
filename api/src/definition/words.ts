import cronstrue from 'cronstrue';
import { ONLY_THE_FIRST } from './cron-fields';

/** A schedule in English, or as it is written if it cannot be put into words. */
export function scheduleInWords(schedule: string): string {
  const fields = schedule.trim().toLowerCase().replace('@midnight', '@daily').split(/\s+/);
  const [dayOfMonth, , weekday] = fields.slice(-3);
  const dates = dayOfMonth?.split(',').map((item) => (ONLY_THE_FIRST.test(item) ? '1' : item));
  const text = (fields.length >= 5 ? fields.with(-3, String(dates)) : fields).join(' ');
  try {
    return cronstrue.toString(text.replace(/(?<![@a-z])([a-z]{3})[a-z]{2,}|(?<=jun|jul)[ey]/g, '$1'), {
      use24HourTimeFormat: true,
      logicalAndDayFields: dayOfMonth?.startsWith('*') || weekday?.startsWith('*'),
    });
  } catch {
    return schedule;
  }
}
