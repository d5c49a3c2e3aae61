/** Big integers and decimals arrive as text, and stay text only if a number would change them. */
export function numberIfExact(text: string): number | string {
  const number = Number(text);
  const digitsOf = (decimal: string) => /[1-9](?:\d*[1-9])?/.exec(decimal.replace(/e.*|\./g, ''))?.[0];
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && digitsOf(String(number)) === digitsOf(text) ? number : text;
}
