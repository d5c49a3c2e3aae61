/** A board's page has no session. It speaks with the token that follows the # in its address. */
export const bearer = (): Record<string, string> =>
  /^\/board\/?$/.test(globalThis.location?.pathname)
    ? { authorization: `Bearer ${location.hash.slice(1).replace(/[^\w-]/g, '') || 'none'}` }
    : {};
