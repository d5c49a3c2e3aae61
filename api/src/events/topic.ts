/** A kind of signal, and the type of its message. A message is small, such as an id, and travels as JSON. */
export interface SignalTopic<Message> {
  name: string;
  /** Never set. It ties the topic to exactly one type. */
  accepts?: (message: Message) => Message;
}

export const topic = <Message>(name: string): SignalTopic<Message> => ({ name });
