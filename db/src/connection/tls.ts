import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { type ConnectionParameters, oneOf } from './parameters';

/** Where Debian, Red Hat, and Alpine or macOS keep the authorities that the machine trusts. */
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];
const VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'] as const;

let systemAuthorities: Buffer[] | undefined;
/** Parsing the machine's authorities takes tens of milliseconds, so the last context is kept while its files are unchanged. */
let lastContext: { key: string; context: SecureContext } | undefined;

/** Undefined on a machine without a bundle, which leaves Node's own list in force. */
function readSystemAuthorities() {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  const existing = (paths: (string | undefined)[]) => paths.flatMap((path) => (path && existsSync(path) ? path : []));
  const [bundle] = existing([SSL_CERT_FILE, ...SYSTEM_BUNDLES]);
  return bundle ? existing([bundle, NODE_EXTRA_CA_CERTS]).map((path) => readFileSync(path)) : undefined;
}

function secureContextOf(parameters: ConnectionParameters, verifies: boolean): SecureContext {
  const read = (name: keyof ConnectionParameters) => {
    const path = parameters[name];
    if (path && !existsSync(path)) throw new Error(`needs the file ${path} for ${name}, which does not exist`);
    return path ? readFileSync(path, 'utf8') : undefined;
  };
  const usesSystem = verifies && (parameters.sslrootcert || 'system') === 'system';
  const cert = oneOf(parameters, 'sslcertmode', ['allow', 'disable']) === 'disable' ? undefined : read('sslcert');
  const options = {
    ca: usesSystem ? undefined : read('sslrootcert'),
    crl: read('sslcrl'),
    cert,
    key: cert && read('sslkey'),
    passphrase: parameters.sslpassword,
    minVersion: oneOf(parameters, 'ssl_min_protocol_version', [...VERSIONS]),
    maxVersion: oneOf(parameters, 'ssl_max_protocol_version', [...VERSIONS]),
  };
  const key = JSON.stringify([usesSystem, options]);
  if (lastContext?.key !== key) {
    if (usesSystem) systemAuthorities ??= readSystemAuthorities();
    lastContext = { key, context: createSecureContext(usesSystem ? { ...options, ca: systemAuthorities } : options) };
  }
  return lastContext.context;
}

/** The `sslmode` in force, by libpq's rules. An error's message completes a sentence that starts with the URL's name. */
function sslModeOf(parameters: ConnectionParameters) {
  const mode = oneOf(parameters, 'sslmode', ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']);
  if (parameters.sslrootcert !== 'system') return mode ?? 'prefer';
  if (mode && mode !== 'verify-full') throw new Error('needs sslmode to be verify-full, since sslrootcert is system');
  return 'verify-full';
}

/**
 * The ways in which libpq would try to reach `host`, in order: options for `tls.connect`, or false for no TLS.
 * It reads only the files that `parameters` name, and reads them on each call, so renewed certificates are picked up.
 *
 * Where libpq would refuse to verify for lack of an `sslrootcert`, this uses the machine's authorities. Anyone can get
 * a certificate from those, so the host's name is then always checked.
 */
export function tlsAttempts(parameters: ConnectionParameters, host: string): (ConnectionOptions | false)[] {
  const { sslrootcert } = parameters;
  const mode = sslModeOf(parameters);
  if (mode === 'disable' || host.startsWith('/')) return [false];

  const verifies = Boolean(sslrootcert) || mode.startsWith('verify');
  const checksName = mode === 'verify-full' || (mode === 'verify-ca' && !sslrootcert);
  const tls: ConnectionOptions = {
    secureContext: secureContextOf(parameters, verifies),
    rejectUnauthorized: verifies,
    servername: isIP(host) || parameters.sslsni === '0' ? undefined : host,
    checkServerIdentity: (_, certificate) => (checksName ? checkServerIdentity(host, certificate) : undefined),
  };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}
