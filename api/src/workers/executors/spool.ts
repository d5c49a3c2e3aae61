import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MOST_IN_MEMORY = 32 * 1024;

/** No other process can open it, and it is gone once it is closed or this process ends. */
async function openNamelessFile() {
  const path = join(tmpdir(), `belfry-spool-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await unlink(path).catch(() => {});
  return file;
}

/**
 * Keeps bytes that arrive at a pace which someone else sets, so that a slow sender ties up no memory. All but the last
 * few go to a temporary file. They stay in memory if none can be written.
 */
export class Spool {
  size = 0;
  private file?: FileHandle;
  private written = 0;
  /** What follows the `written` bytes. */
  private chunks: Buffer[] = [];
  private writing?: Promise<void>;
  private mayWrite = true;

  /** It is a member of `unclosed` until it is closed. */
  constructor(private readonly unclosed: Set<Spool>) {
    unclosed.add(this);
  }

  /** If it returns a promise, write no more until that resolves. */
  write(bytes: Buffer): Promise<void> | undefined {
    this.chunks.push(bytes);
    this.size += bytes.length;
    if (this.isDue()) this.writing ??= this.writeOut();
    return this.writing;
  }

  async read(): Promise<Buffer> {
    await this.writing;
    const start = Buffer.allocUnsafe(this.written);
    const { bytesRead = 0 } = (await this.file?.read(start, 0, start.length, 0)) ?? {};
    if (bytesRead < start.length) throw new Error('A temporary file could not be read back.');
    return Buffer.concat([start, ...this.chunks]);
  }

  close() {
    this.unclosed.delete(this);
    this.mayWrite = false;
    this.chunks = [];
    if (this.file || this.writing) void Promise.resolve(this.writing).then(() => this.file?.close().catch(() => {}));
  }

  private isDue() {
    return this.mayWrite && this.size - this.written > MOST_IN_MEMORY;
  }

  private async writeOut() {
    try {
      this.file ??= await openNamelessFile();
      do {
        const { length } = this.chunks;
        const bytes = Buffer.concat(this.chunks);
        // It appends, and unlike `write` it does not stop short.
        await this.file.writeFile(bytes);
        this.chunks.splice(0, length);
        this.written += bytes.length;
      } while (this.isDue());
    } catch {
      this.mayWrite = false;
    }
    this.writing = undefined;
  }
}
