export interface Settings {
  port: number;
  host: string;
  /** The public address, without a trailing slash. */
  url: string;
  secretKey: string;
  adminToken?: string;
  smtpUrl?: string;
  smtpFrom?: string;
  /** With `trustEmail`, the provider's addresses count as verified whatever it says of them. */
  oidc?: { issuer: string; clientId: string; clientSecret: string; name: string; trustEmail: boolean };
  signup: 'invite' | 'open';
  watchdogUrl?: string;
  /** Private address ranges, as CIDR, that untrusted workspaces may reach. */
  allowedRanges: string[];
  /** Addresses or ranges of the proxies whose X-Forwarded-For is believed. */
  trustedProxies?: string[];
  /** How many tasks the built-in worker runs at once, and how many of those may be processes. */
  slots: number;
  processSlots: number;
  /** The built-in worker's lease, in milliseconds. */
  leaseMs: number;
  examples: boolean;
}
