// The mod of a team member's Claude Code. It forwards events to the member's supervisor and
// runs the supervisor's commands; see mod.go and client.js. Claude Code skips a hook that throws.
import { config } from "./config.js";

const { commandSource, deferredTools, socketPath } = config;

let turnId;
let turnToAbort;
let isEndingTurn = false;
const sentMessageCallIds = new Set();

async function measureHistory($) {
  let bytes = 0;
  for (const message of await $.session.messages()) {
    bytes += message.text.length;
    for (const call of message.toolUses) bytes += JSON.stringify(call.input).length + (call.text?.length ?? 0);
  }
  return { bytes };
}

export function register(on) {
  on("session.start", ($, event, next) => {
    receiveCommands($).catch((error) => logError($, error));
    return next(event);
  });

  on("turn.start", ($, event, next) => {
    if (event.agentId === undefined) {
      turnId = event.turnId;
      isEndingTurn = false;
      sentMessageCallIds.clear();
    }
    return next(event);
  });

  on("tool.run", { tool: "Bash" }, abortAfterCommand);

  on("turn.complete", reportAbortedTurn);

  // Only the row changes. The model's text stays whole, and Ctrl+O shows it.
  on("ui.render", { component: "UserMessage" }, renderDelivery);

  // Shift+Tab fires no hook, and a new teammate inherits the lead's current mode.
  on("state.set", { plugin: "engine", key: "mode" }, async ($, event, next) => {
    await post($, "/mode", event.value);
    return next(event);
  });

  on("tool.run", { tool: "mcp__teams__send_message" }, async ($, event, next) => {
    const result = await next(event);
    if (!result.isError && result.deny === undefined) sentMessageCallIds.add(event.tool_use_id);
    return result;
  });

  on("tool.run", { tool: "mcp__teams__update_task" }, async ($, event, next) => {
    if (event.agentId !== undefined) return next(event);
    await post($, "/history", await measureHistory($));
    const result = await next(event);
    if (result.isError || !(await post($, "/task-update", { callId: event.tool_use_id, result: result.text }))) return result;
    isEndingTurn = true;
    return { ...result, isEnd: true };
  });

  on("classic.PostToolBatch", async ($, event, next) => {
    if (config.reportsCost) await post($, "/cost", (await $.session.usage()).cost ?? {});
    if (isEndingTurn && event.agent_id === undefined) {
      await post($, "/calls", { callIds: event.tool_calls.map((call) => call.tool_use_id).filter((id) => !sentMessageCallIds.has(id)) });
    }
    return next(event);
  });

  on("classic.Stop", async ($, event, next) => {
    const result = await next(event);
    if (isEndingTurn) await post($, "/stop", { block: result.block });
    return result;
  });

  on("tool.describe", async ($, event, next) => {
    const result = await next(event);
    return deferredTools.includes(event.tool) ? { ...result, isDeferred: true } : result;
  });
}
