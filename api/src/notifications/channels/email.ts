import type { NodemailerError } from 'nodemailer';
import { z } from 'zod';
import { type MailServer, mailServerAt, sendMail } from '../../outbound/mail';
import { defineChannel, type OutgoingMessage, type Receipt, type SendContext, Undelivered } from './channel';
import { configOf, emailAddress, line, recipientAddress, urlWith } from './config';

const TO_HINT = 'Give 1 to 50 e-mail addresses.';

const isPermanent = ({ responseCode = 0 }: NodemailerError) => responseCode >= 500;

/** Some recipients can be refused for good and others for now, in a message that reached the rest. */
function receiptFor(rejections: NodemailerError[], anyAccepted: boolean): Receipt | undefined {
  if (rejections.length === 0) return undefined;
  const note = rejections.map(({ recipient, response }) => `${recipient}: ${response}`).join('; ');
  const remaining = rejections.flatMap((error) => (isPermanent(error) ? [] : (error.recipient ?? [])));
  if (remaining.length > 0) throw new Undelivered(note, anyAccepted ? { remaining } : {});
  if (!anyAccepted) throw new Undelivered(note, { permanent: true });
  return { note: `Not everyone got it. ${note}` };
}

export async function sendEmail(server: MailServer, to: string[], outgoing: OutgoingMessage, { signal }: SendContext) {
  const { id, incidentId, message } = outgoing;
  const sent = await sendMail(server, {
    to,
    subject: message.subject,
    text: message.render({ limit: 100_000 }),
    messageId: `<${id}@belfry>`,
    references: incidentId ? `<${incidentId}@belfry>` : undefined,
    signal,
  }).catch((error: NodemailerError) => {
    if (error.rejectedErrors) return { accepted: [], rejectedErrors: error.rejectedErrors };
    throw isPermanent(error) ? new Undelivered(error.message, { permanent: true }) : error;
  });
  return receiptFor(sent.rejectedErrors ?? [], sent.accepted.length > 0);
}

export const email = defineChannel({
  config: configOf({
    url: urlWith(['smtp:', 'smtps:'], 'Give a URL such as smtp://user:password@mail.example.com:587.'),
    from: line(
      'Give the sender, as belfry@example.com or Belfry <belfry@example.com>.',
      /^\P{Cc}{1,200}@\P{Cc}{1,200}$/u,
    ),
    to: z.preprocess(
      (to) => (typeof to === 'string' ? to.split(/[\s,;]+/).filter(Boolean) : to),
      z.array(emailAddress, TO_HINT).min(1, TO_HINT).max(50, TO_HINT),
    ),
  }),
  address: ({ to }) => recipientAddress('EMAIL', to),
  recipients: ({ to }) => to,
  atOnce: 2,
  send: ({ url, from, to }, outgoing, context) =>
    sendEmail(mailServerAt(url, from, context.network), outgoing.recipients ?? to, outgoing, context),
});
