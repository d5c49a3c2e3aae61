import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { LARGEST_OUTPUT } from '../../../engine/results';
import { type Network, RefusedAddress } from '../../../outbound/network';
import type { ExecutionContext } from '../executor';
import type { SqlTarget } from './target';

/** A row takes more room on the wire than in JSON, but not this much more. */
const MOST_BYTES = 4 * LARGEST_OUTPUT;
/** The driver may buffer this much without asking. */
const FREE_BYTES = 128 * 1024;
/** What the driver parses in one slice: up to some thousands of rows. */
const PIECE = 16 * 1024;

export const ROW_TOO_LARGE = 'A row is far over the limit of 1 MB for an output, so the connection was closed.';

/**
 * Drivers parse inside a stream's listeners, and throw on bad input. This makes such an error destroy the stream, where
 * it would otherwise crash the process.
 */
export function containErrors(stream: Duplex) {
  const emit = stream.emit.bind(stream);
  stream.emit = (event: string, ...values: unknown[]) => {
    try {
      return emit(event, ...values);
    } catch (error) {
      stream.destroy(error as Error);
      return true;
    }
  };
}

/**
 * The socket that a driver is given. It passes bytes on in slices, and closes once the driver has buffered too much, as
 * for one huge value.
 */
export class BoundedSocket extends Duplex {
  /** Bytes received since the last `release` or `keep`. */
  private pending = 0;
  private lastChunk = 0;
  private kept = 0;
  private ready?: Promise<void>;
  private giveBack?: () => void;

  constructor(
    private readonly socket: Socket,
    private readonly context: Pick<ExecutionContext, 'slice' | 'buffer'>,
  ) {
    super();
    containErrors(this);
    void this.passOn()
      .then(
        () => this.destroy(),
        (error) => this.destroy(error),
      )
      .then(() => this.giveBack?.());
  }

  private async passOn() {
    for await (const chunk of this.socket as AsyncIterable<Buffer>) {
      for (let from = 0; from < chunk.length; from += PIECE) {
        const piece = chunk.subarray(from, from + PIECE);
        this.pending += piece.length;
        if (this.kept + this.pending > MOST_BYTES) throw new Error(ROW_TOO_LARGE);
        // A driver doubles its buffer as it grows.
        if (this.kept + this.pending > FREE_BYTES) this.giveBack ??= await this.context.buffer(2 * MOST_BYTES);
        await this.ready;
        await this.context.slice();
        if (this.destroyed) return;
        this.lastChunk = piece.length;
        this.push(piece);
      }
    }
  }

  /** The driver has handed over a row or a notice, and holds its bytes no longer. */
  release() {
    this.pending = 0;
    if (this.kept > FREE_BYTES) return;
    this.giveBack?.();
    this.giveBack = undefined;
  }

  /** The driver has read something that it holds until the query ends. */
  keep() {
    this.kept += Math.max(this.pending, this.lastChunk);
    this.pending = 0;
    this.lastChunk = 0;
  }

  /** Reads nothing more until the promise, if there is one, resolves. */
  holdUntil(ready?: Promise<void>) {
    if (ready) this.ready = ready;
  }

  /** `pg` calls this and `setNoDelay` on its socket, which here is connected already. */
  connect() {
    queueMicrotask(() => this.emit('connect'));
  }

  setNoDelay() {}

  override _read() {}

  override _write(chunk: Buffer, _: unknown, written: (error?: Error | null) => void) {
    this.socket.write(chunk, written);
  }

  override _final(ended: () => void) {
    this.socket.end(ended);
  }

  override _destroy(error: Error | null, destroyed: (error: Error | null) => void) {
    this.socket.destroy();
    // When TLS fails, it destroys this stream first and emits its error afterwards. The delay lets the driver see the
    // error.
    setImmediate(destroyed, error);
  }
}

export async function connectTo({ host, port, socketPath }: SqlTarget, network: Network): Promise<Socket> {
  if (!socketPath) return network.connect(host, port);
  if (network.guarded) throw new RefusedAddress(host);
  const socket = connect(socketPath);
  await once(socket, 'connect');
  return socket;
}
