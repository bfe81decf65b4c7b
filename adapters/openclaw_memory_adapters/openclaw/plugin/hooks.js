import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  chatOfMachine,
  chatOfMessage,
  chatOfRun,
  conversationKey,
  isIncognito,
  WEB_UI,
} from "./chats.js";

/** @import { Service } from "./service.js" */
/** @import { Arrival, Turn } from "./state.js" */
/** @import { Dispatch, Hooks, HostMessage, MessageContext, RunContext } from "./types.js" */

const OUR_COMMAND = /^\/(memory|remember|forget)(@\w+)?(\s|$)/i;
const ANY_COMMAND = /^\/[\w-]+(@\w+)?(:?\s|$)/;
/** Stands in for a voice note or picture. The words, if any, come with the prompt. */
const PLACEHOLDER = /^\s*(<media:\w+>|$)/;
/** How the host marks each forward, when it joins several messages into one. */
const FORWARDED = /^\[Forwarded from /m;
const SILENT_REPLY = /^\W{0,4}(NO_REPLY|HEARTBEAT_OK)/;
const MAX_ARRIVALS = 20;

/**
 * @param {Service} service
 * @param {number} deadlineMs
 * @returns {Hooks}
 */
export function hooks(service, deadlineMs) {
  const { state } = service;
  /** @type {Hooks["session_end"]} */
  const transcriptEnds = ({ reason }, ctx) => {
    // By then the host has stopped the service.
    if (reason !== "shutdown" && reason !== "restart") consolidate(service, ctx.sessionKey);
  };

  return {
    message_received({ senderId, metadata }, ctx) {
      const name = metadata?.senderName;
      if (name) state.names.set(`${ctx.channelId}:${senderId}`, name);
    },

    // Commands are answered here, because a registered command is not told if it is in a group.
    async before_dispatch(event, ctx) {
      const { chat } = arrive(service, event, ctx);
      if (!OUR_COMMAND.test(event.content)) return;
      /** @type {{ answer: string | null }} */
      const { answer } = await service
        .send()
        .then(() => service.call("command", { chat, text: event.content }))
        .catch((error) => {
          service.warn("a command failed", error);
          return { answer: "Memory did not answer. Please try again in a moment." };
        });
      return answer ? { handled: true, text: answer } : undefined;
    },

    // Only this hook is told that a message was forwarded, so its record is corrected here.
    reply_dispatch({ ctx: message, sessionKey, originatingChannel }) {
      if (!message.ForwardedFrom && !FORWARDED.test(message.BodyForAgent ?? "")) return;
      const messageId = message.MessageSidFull ?? message.MessageSid;
      const waiting = state.arrivals.get(
        arrivalKey(sessionKey, originatingChannel, message.SenderId),
      );
      const arrival = waiting?.findLast((each) => each.messageId === messageId);
      if (!arrival?.id) return;
      const { chat, text, id, at } = arrival;
      service.record({ chat, text, id, at, edited_at: new Date().toISOString(), quoted: true });
    },

    async before_prompt_build(event, ctx) {
      const text = event.currentUserMessage ?? event.prompt;
      const { chat, id } = begin(service, text, ctx);
      const held = id ? state.conversations.get(conversationKey(chat))?.held : 0;
      const question = { chat, text, id, have_recent: Math.min(held ?? 0, event.messages.length) };
      /** @type {{ boot: string, recall: string }} */
      const { boot, recall } = await service.call("context", question, deadlineMs);
      return { appendSystemContext: boot || undefined, prependContext: recall || undefined };
    },

    async agent_end(event, ctx) {
      const turn = state.turns.get(ctx.sessionKey ?? "");
      if (!turn || turn.runId !== ctx.runId || turn.ended || !event.success) return;
      turn.ended = true;
      const { chat, id } = turn;
      const text = replyIn(event.messages);
      if (!id || !text) return;
      service.record({ chat, text, role: "assistant", id: `${id}:reply`, reply_to: id });
      const conversation = state.conversations.get(conversationKey(chat));
      if (conversation && !SILENT_REPLY.test(text)) conversation.held += 2;
      // A one-shot command waits for this hook, and then exits.
      await Promise.race([service.send(), sleep(deadlineMs, undefined, { ref: false })]);
    },

    before_compaction: transcriptEnds,
    before_reset: transcriptEnds,
    session_end: transcriptEnds,
  };
}

/**
 * Wraps a hook so that it skips incognito sessions, and never fails a turn.
 * @param {Service} service
 * @param {string} name
 * @param {(event: never, ctx: never) => unknown} hook
 */
export function guarded(service, name, hook) {
  return async (/** @type {never} */ event, /** @type {{ sessionKey?: string }} */ ctx) => {
    try {
      if (!isIncognito(ctx.sessionKey)) return await hook(event, /** @type {never} */ (ctx));
    } catch (error) {
      service.warn(`${name} went on without memory`, error);
    }
  };
}

/**
 * A channel's message is recorded on arrival: if it joins a run under way, no prompt is built.
 * @param {Service} service
 * @param {Dispatch} event
 * @param {MessageContext} ctx
 */
function arrive(service, event, { accountId, conversationId }) {
  const { names, arrivals, routes } = service.state;
  const { content: text, channel, senderId, messageId, timestamp } = event;
  const chat = chatOfMessage(event, { conversationId }, names.get(`${channel}:${senderId}`));
  /** @type {Arrival} */
  const arrival = { chat, text, messageId, conversation: conversationId };
  const fromPerson = senderId && channel !== WEB_UI;
  if (fromPerson && !ANY_COMMAND.test(text) && !PLACEHOLDER.test(text)) {
    // Two bots number their messages from one person independently.
    const account = chat.kind === "direct" && accountId && accountId !== "default";
    arrival.id = messageId ? `${account ? `${accountId}:` : ""}${messageId}` : randomUUID();
    arrival.at = timestamp ? new Date(timestamp).toISOString() : undefined;
    service.record({ chat, text, id: arrival.id, at: arrival.at });
  }
  const key = arrivalKey(event.sessionKey, channel, senderId);
  arrivals.set(key, [...(arrivals.get(key) ?? []), arrival].slice(-MAX_ARRIVALS));
  if (conversationId) routes.set(conversationKey(chat), { to: conversationId, accountId });
  return arrival;
}

/**
 * @param {Service} service
 * @param {string} text
 * @param {RunContext} ctx
 * @returns {Turn}
 */
function begin(service, text, ctx) {
  const { turns, conversations } = service.state;
  const current = turns.get(ctx.sessionKey ?? "");
  if (current && ctx.runId && current.runId === ctx.runId) {
    current.ended = false; // The host builds the prompt again for a retry or a fallback model.
    return current;
  }
  const machine = chatOfMachine(ctx);
  const arrival = machine ? undefined : claimArrival(service, text, ctx);
  const chat = machine ?? arrival?.chat ?? chatOfRun(ctx);
  /** @type {Turn} */
  const turn = { chat, runId: ctx.runId, id: arrival?.id };
  if (!machine && !ANY_COMMAND.test(arrival?.text ?? text) && !turn.id) {
    turn.id = ctx.runId ?? randomUUID();
    service.record({ chat, text, id: turn.id });
  }
  const key = conversationKey(chat);
  if (turn.id) conversations.set(key, conversations.get(key) ?? { chat, held: 0 });
  turns.set(ctx.sessionKey ?? "", turn);
  return turn;
}

/**
 * The message that a run answers. One sender may have a direct chat and a room waiting under the
 * same session key, so a doubt is settled in favour of the room.
 * @param {Service} service
 * @param {string} prompt
 * @param {RunContext} ctx
 */
function claimArrival({ state }, prompt, ctx) {
  const key = arrivalKey(ctx.sessionKey, ctx.channel, ctx.senderId);
  const waiting = state.arrivals.get(key) ?? [];
  const here = waiting.filter((a) => [ctx.chatId, ctx.channelId].includes(a.conversation ?? ""));
  const quoted = (here.length ? here : waiting).filter((a) => a.text && prompt.includes(a.text));
  const claimed = quoted.length ? quoted : here.slice(-1);
  const arrival = claimed.findLast((a) => a.chat.kind === "group") ?? claimed.at(-1);
  const others = waiting.filter((a) => a !== arrival);
  state.arrivals.set(key, others);
  return arrival;
}

/** @param {(string | undefined)[]} parts */
function arrivalKey(...parts) {
  return JSON.stringify(parts);
}

/** @param {HostMessage[]} history */
function replyIn(history) {
  const last = history.findLast(({ role }) => role === "assistant" || role === "user");
  if (last?.role !== "assistant" || /error|aborted/.test(last.stopReason ?? "")) return "";
  if (typeof last.content === "string") return last.content;
  return (last.content ?? []).flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

/**
 * In the background, since the host waits for these hooks and a model may be slow.
 * @param {Service} service
 * @param {string} [sessionKey]
 */
function consolidate(service, sessionKey) {
  const { conversations } = service.state;
  for (const [key, { chat }] of conversations) {
    if (chat.session_key !== sessionKey) continue;
    conversations.delete(key);
    service
      .send()
      .then(() => service.call("consolidate", { chat }, 600_000))
      .catch((error) => service.warn("consolidation is left to the heartbeat", error));
  }
}
