// Turns what the host says about a message into the service's Chat. A session key is never
// evidence of a private chat, since all direct chats share one by default. It can only narrow.

/** @import { Chat, Dispatch, MessageContext, RunContext } from "./types.js" */

/** Whoever uses the host's command line or its own web UI. The installer makes them the owner. */
const OPERATOR = { platform: "openclaw", sender_id: "operator" };

/** The host's own channel. Its sender ids name a kind of client, and its UIs send none. */
export const WEB_UI = "webchat";

/** @param {string} [sessionKey] */
export function isIncognito(sessionKey) {
  return /(^|:)incognito-/i.test(sessionKey ?? "");
}

/**
 * The host's group flag is false for a group that has no title.
 * @param {string} [sessionKey]
 */
function namesRoom(sessionKey) {
  return /:(group|channel|room):/.test(sessionKey ?? "");
}

/**
 * A chat that may be shown no person's and no room's memory.
 * @param {{ sessionKey?: string, agentId?: string }} ctx
 * @returns {Chat}
 */
export function unknownChat({ sessionKey, agentId }) {
  return {
    session_key: sessionKey || "unknown",
    kind: "group",
    agent: agentId || /^agent:([^:]+):/.exec(sessionKey ?? "")?.[1] || "main",
  };
}

/**
 * @param {Dispatch} event
 * @param {MessageContext} ctx
 * @param {string} [senderName]
 * @returns {Chat}
 */
export function chatOfMessage(event, ctx, senderName) {
  const direct = event.isGroup === false && !namesRoom(event.sessionKey);
  /** @type {Chat} */
  const chat = {
    ...unknownChat(event),
    kind: direct ? "direct" : "group",
    platform: event.channel,
  };
  if (event.channel === WEB_UI) {
    return direct && (event.senderId ?? "cli") === "cli" ? { ...chat, ...OPERATOR } : chat;
  }
  return {
    ...chat,
    chat_id: ctx.conversationId?.replace(/:topic:\d+$/, ""),
    sender_id: event.senderId,
    sender_name: senderName,
  };
}

/**
 * A person's turn that no dispatch announced: the command line, HTTP, or a channel's shortcut.
 * @param {RunContext} ctx
 * @returns {Chat}
 */
export function chatOfRun(ctx) {
  const chat = { ...unknownChat(ctx), platform: ctx.channel };
  if (ctx.senderId && ctx.channel !== WEB_UI) {
    return { ...chat, chat_id: ctx.chatId, sender_id: ctx.senderId };
  }
  if (namesRoom(ctx.sessionKey)) return chat;
  return { ...chat, kind: "direct", ...(ctx.channel ? {} : OPERATOR) };
}

/**
 * The chat of a run that no person started; undefined if one did.
 * @param {RunContext} ctx
 * @returns {Chat | undefined}
 */
export function chatOfMachine(ctx) {
  const kind = /:subagent:/.test(ctx.sessionKey ?? "") ? "subagent" : ctx.trigger;
  if (kind === "subagent" || kind === "heartbeat" || kind === "cron") {
    // The run is for the chat that it reports to, and a direct chat has its person's id.
    const sender_id = namesRoom(ctx.sessionKey) ? undefined : ctx.chatId;
    return { ...unknownChat(ctx), kind, platform: ctx.channel, sender_id };
  }
  const origin = ctx.inputProvenance?.kind ?? "external_user";
  return kind === "user" && origin === "external_user" ? undefined : unknownChat(ctx);
}

/**
 * One key for each person or room within a session.
 * @param {Chat} chat
 */
export function conversationKey(chat) {
  const party = chat.kind === "direct" ? chat.sender_id : chat.chat_id;
  return JSON.stringify([chat.session_key, chat.platform, party]);
}
