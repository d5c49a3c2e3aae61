const STRFTIME: Record<string, string> = {
  Y: 'yyyy',
  y: 'yy',
  m: 'MM',
  d: 'dd',
  H: 'HH',
  I: 'hh',
  M: 'mm',
  S: 'ss',
  p: 'a',
  b: 'LLL',
  B: 'LLLL',
  a: 'ccc',
  A: 'cccc',
  j: 'ooo',
  u: 'c',
  G: 'kkkk',
  V: 'WW',
  s: 'X',
  z: 'ZZZ',
  Z: 'ZZZZ',
  F: 'yyyy-MM-dd',
  T: 'HH:mm:ss',
  '%': '%',
};

/** The tokens of Moment, Java and SQL that Luxon prints as they are. */
const FOREIGN: Record<string, string> = {
  YYYY: 'yyyy',
  YY: 'yy',
  uuuu: 'yyyy',
  ddd: 'ccc',
  dddd: 'cccc',
  ww: 'WW',
  SS: 'ss',
  A: 'a',
  XXX: 'ZZ',
};

/** Luxon has these too, but for whole dates and times, such as "Dec 29, 2026". They make no sense beside other tokens. */
const AMONG_OTHERS: Record<string, string> = { D: 'd', DD: 'dd', DDD: 'o', DDDD: 'ooo', T: "'T'" };

const QUOTED = /('[^']*'?)/;
/** A word such as "backup", of which Luxon would replace the letters that happen to be tokens. */
const isWord = (letters: string) =>
  /[befgijlnprtvw]/.test(letters) && letters.length > 2 && !/yy|YY|MM|dd|DD|HH|^(.)\1*$/.test(letters);

const outsideQuotes = (pattern: string, change: (part: string) => string) =>
  pattern
    .split(QUOTED)
    .map((part, index) => (index % 2 ? part : change(part)))
    .join('');

const unquoted = (pattern: string) =>
  pattern
    .split(QUOTED)
    .filter((_, index) => index % 2 === 0)
    .join(' ');

const fromStrftime = (pattern: string) =>
  pattern.replace(/%(.)|[A-Za-z]+/g, (found, code?: string) => (code ? (STRFTIME[code] ?? found) : `'${found}'`));

function withLuxonTokens(pattern: string): string {
  const hasFields = /[yYMdHhms]/.test(unquoted(pattern));
  const token = (run: string) => FOREIGN[run] ?? ((hasFields && AMONG_OTHERS[run]) || run);
  return outsideQuotes(pattern, (part) =>
    part
      .replace(/HH24(:?)MI/, 'HH$1mm')
      .replace(/[A-Za-z]+/g, (letters) => (isWord(letters) ? `'${letters}'` : letters.replace(/(.)\1*/g, token))),
  );
}

/** Tokens that are valid, but give the minute for the month, 01 for 13 o'clock, or the wrong year for a week. */
function withoutMixUps(pattern: string): string {
  const tokens = unquoted(pattern);
  return outsideQuotes(pattern, (part) => {
    let mended = part.replace(/([Hh]{2}:?)MM/, '$1mm').replace(/(?<=ss|SSS)Z$/, 'ZZ');
    if (!tokens.includes('a')) mended = mended.replace(/hh(?=:?mm)/, 'HH');
    if (/W/.test(tokens) && !/[MLd]/.test(tokens))
      mended = mended.replace(/yyyy|yy/, (year) => 'k'.repeat(year.length));
    return mended.replace(/(?<=yy[-/._ ]?)mm|(?<![Hh][:._-]?)mm(?=[-/._ ]?(dd|yy))/, 'MM');
  });
}

/** The Luxon pattern that the writer meant. It is the same text unless that is in another dialect or has a known slip. */
export const intendedPattern = (pattern: string) =>
  /%[YymdHFTs]/.test(unquoted(pattern)) ? fromStrftime(pattern) : withoutMixUps(withLuxonTokens(pattern));
