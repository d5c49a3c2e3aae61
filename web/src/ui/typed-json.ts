const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Reads JSON that a person typed. Throws a RangeError for a number that would be sent as another, such as 3.10. */
export function parseTyped(text: string): unknown {
  const value = JSON.parse(text);
  for (const [written] of text.matchAll(STRING_OR_NUMBER)) {
    if (written.startsWith('"') || String(Number(written)) === written) continue;
    const sent = JSON.stringify(Number(written));
    throw new RangeError(`${written} would arrive as ${sent}. To keep it as it is, put it in quotes: "${written}".`);
  }
  return value;
}
