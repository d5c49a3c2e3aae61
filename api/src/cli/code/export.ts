import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ClientFlags, connect } from '../client/api';
import { pluralise, printResult } from '../output';
import { toFileForm } from './notifications';
import { asYaml } from './plan';
import { readWorkspace } from './stored';

const LONGEST_STEM = 50;
const HEADER = `# A channel's config is never exported. Left out, the stored one stays. For a new channel, add it:
#   config: { url: "\${{ env.CHANNEL_URL }}" }
`;

/** A script's name is read back from its file name, so awkward characters are percent-encoded and not dropped. */
const scriptFile = (name: string) =>
  name.replace(
    /[%/\\:*?"<>|~]|^\.|^(?=node_modules$|__pycache__$)./g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );

const jobStem = (name: string) => [...name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, '-')].slice(0, LONGEST_STEM).join('');

export async function exportTo(folder: string, flags: ClientFlags & { force?: boolean }) {
  if (!flags.force && existsSync(folder) && readdirSync(folder).some((name) => !name.startsWith('.'))) {
    throw new Error(`${folder} is not empty. Choose another folder, or add --force to write over its files.`);
  }
  const { jobs, scripts, channels, topics, rules, secrets } = await readWorkspace(await connect(flags));
  /** Keyed by the normalised, lower-case path, so that no two collide on a file system that ignores case. */
  const files = new Map<string, { path: string; text: string }>();
  const keyOf = (path: string) => path.normalize().toLowerCase();
  const add = (path: string, text: string) => files.set(keyOf(path), { path, text });

  for (const { name, source } of jobs) {
    let path = join('jobs', `${jobStem(name)}.yaml`);
    for (let n = 2; files.has(keyOf(path)); n++) path = join('jobs', `${jobStem(name)}-${n}.yaml`);
    add(path, source);
  }
  for (const { name, source } of scripts) {
    const path = join('scripts', scriptFile(name));
    const spelledOut = Buffer.from(name).toString('hex').replace(/../g, '%$&');
    add(files.has(keyOf(path)) || name !== name.normalize() ? join('scripts', spelledOut) : path, source);
  }
  const switchedOffOnly = rules.map((rule) => ({ ...rule, enabled: rule.enabled === false ? false : undefined }));
  add('notifications.yaml', HEADER + asYaml(toFileForm({ channels, topics, rules: switchedOffOnly })));
  if (secrets?.length)
    add('secrets.yaml', `# Names only. Apply warns of those that are not set.\n${asYaml({ secrets })}`);

  for (const { path, text } of files.values()) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const counts = Object.entries({ job: jobs, script: scripts, channel: channels, topic: topics, rule: rules });
  const paths = [...files.values()].map(({ path }) => join(folder, path));
  printResult(
    flags,
    paths,
    `Wrote ${counts.map(([noun, { length }]) => pluralise(length, noun)).join(', ')} to ${folder}.`,
  );
}
