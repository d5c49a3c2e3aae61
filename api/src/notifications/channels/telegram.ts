import { z } from 'zod';
import { disarm } from '../messages/escape';
import { defineChannel } from './channel';
import { configOf, httpUrl, line } from './config';
import { call, read, refusal } from './http';

const CHAT_HINT = "Give the chat's number, such as -1001234567890, or a channel's @name.";
const THREAD_HINT = "Give the topic's number.";

const answer = z.object({
  ok: z.boolean(),
  parameters: z.object({ retry_after: z.number().optional(), migrate_to_chat_id: z.number().optional() }).optional(),
});

export const telegram = defineChannel({
  config: configOf({
    url: httpUrl,
    chatId: z
      .preprocess((id) => (typeof id === 'number' ? String(id) : id), line(CHAT_HINT, /^(-?\d+|@\w+)$/))
      .optional(),
    threadId: z.coerce.number(THREAD_HINT).int(THREAD_HINT).positive(THREAD_HINT).optional(),
  }).transform(({ url, chatId, threadId }, context) => {
    // Telegram's own examples put the chat in the URL.
    const address = new URL(url);
    const chat = chatId ?? address.searchParams.get('chat_id');
    if (!chat) context.addIssue({ code: 'custom', path: ['chatId'], message: `This is required. ${CHAT_HINT}` });
    address.searchParams.delete('chat_id');
    return { url: address.href, chatId: chat ?? '', threadId };
  }),
  address: ({ url, chatId, threadId }) => `${url} ${chatId} ${threadId}`,
  rates: [
    { count: 1, perMs: 1000 },
    { count: 20, perMs: 60_000 },
  ],
  async send({ url, chatId, threadId }, { message }, context) {
    const text = message.render({ limit: 4096, escape: disarm });
    const sendTo = (chat: string | number) =>
      call(context, url, {
        chat_id: chat,
        text,
        message_thread_id: threadId,
        link_preview_options: { is_disabled: true },
      });
    let reply = await sendTo(chatId);
    // A group gets a new id when it becomes a supergroup.
    const movedTo = read(reply, answer)?.parameters?.migrate_to_chat_id;
    if (movedTo) reply = await sendTo(movedTo);
    const said = read(reply, answer);
    if (!said?.ok) throw refusal(reply, { holdMs: (said?.parameters?.retry_after ?? 0) * 1000 });
  },
});
