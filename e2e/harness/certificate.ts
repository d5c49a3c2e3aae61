import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { scratchFolder } from './process';

const REQUEST = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -keyout -';

/** The path of a file with a new key and its certificate, for loopback. */
export function selfSigned(): string {
  const pem = `${scratchFolder()}/self-signed.pem`;
  writeFileSync(pem, execFileSync('openssl', REQUEST.split(' '), { stdio: 'pipe' }));
  return pem;
}

/** A new certificate authority. `issue` returns the path of a file with a key and its certificate for that name. */
export function privateAuthority() {
  const folder = scratchFolder();
  const create = (name: string, flags: string) => {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout - ${flags}`;
    const pem = `${folder}/${name}.pem`;
    writeFileSync(pem, execFileSync('openssl', request.trim().split(' '), { stdio: 'pipe' }), { mode: 0o600 });
    return pem;
  };
  const root = create('authority', '');
  const leaf = `-CA ${root} -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:`;
  return { root, issue: (name: string) => create(name, leaf + name) };
}
