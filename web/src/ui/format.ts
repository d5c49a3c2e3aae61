export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** To two units at most: 340ms, 4.2s, 3m 05s, 2h 10m, 3d 4h. */
export function formatDuration(ms: number): string {
  const whole = (unit: number, within = Number.POSITIVE_INFINITY) => Math.floor((ms % within) / unit);
  const padded = (count: number) => String(count).padStart(2, '0');
  if (ms < SECOND) return `${Math.max(0, whole(1))}ms`;
  if (ms < 10 * SECOND) return `${whole(100) / 10}s`;
  if (ms < MINUTE) return `${whole(SECOND)}s`;
  if (ms < HOUR) return `${whole(MINUTE)}m ${padded(whole(SECOND, MINUTE))}s`;
  if (ms < DAY) return `${whole(HOUR)}h ${padded(whole(MINUTE, HOUR))}m`;
  return `${whole(DAY)}d ${whole(HOUR, DAY)}h`;
}

/** For an axis: 5m, not 5m 00s. */
export const formatRound = (ms: number) => formatDuration(ms).replace(/ 0+\w$/, '');

export function formatRelative(at: number, now: number): string {
  const gap = Math.abs(at - now);
  if (gap < MINUTE) return at > now + SECOND ? `in ${Math.round(gap / SECOND)}s` : 'just now';
  const [unit, letter] = gap < HOUR ? [MINUTE, 'm'] : gap < 2 * DAY ? [HOUR, 'h'] : [DAY, 'd'];
  const amount = `${Math.round(gap / unit)}${letter}`;
  return at > now ? `in ${amount}` : `${amount} ago`;
}

const formats = new Map<string, Intl.DateTimeFormat>();
const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const STYLES = {
  clock: CLOCK,
  day: { month: 'short', day: 'numeric' },
  short: { month: 'short', day: 'numeric', ...CLOCK, second: '2-digit' },
  full: { weekday: 'short', year: 'numeric', month: 'short', day: 'numeric', ...CLOCK, second: '2-digit' },
} as const;

/** In local time, unless a zone is given. */
export function formatInstant(at: string | number, style: keyof typeof STYLES = 'short', timeZone?: string): string {
  const key = `${style} ${timeZone}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat(undefined, { ...STYLES[style], timeZone });
  formats.set(key, format);
  return format.format(new Date(at));
}

/** To three digits or so: 512 B, 1.5 MB, 2,000 MB. Quotas are set in megabytes, so no larger unit is used. */
export function formatBytes(bytes: number): string {
  const [size, unit] = bytes < 1024 ? [1, 'B'] : bytes < 1024 ** 2 ? [1024, 'KB'] : [1024 ** 2, 'MB'];
  const amount = bytes / size;
  return `${amount.toLocaleString(undefined, { maximumFractionDigits: amount < 100 ? 1 : 0 })} ${unit}`;
}

/** `count(2, 'run')` is "2 runs". */
export const count = (amount: number, one: string, many = `${one}s`) =>
  `${amount.toLocaleString()} ${amount === 1 ? one : many}`;

/** `RETRY_WAIT` as "Retry wait". */
export const inWords = (constant: string) => constant.charAt(0) + constant.slice(1).toLowerCase().replaceAll('_', ' ');
