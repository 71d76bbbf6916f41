// The mod of the plugin that provides /teams:up; client.js is appended to it. It does nothing until
// the user runs that command. From then on it forwards the session's hook events to the lead's
// supervisor; see adopted.go. Hooks in the command's front matter would not survive /clear.
import { config } from "./config.js";

const { adoptCommand, executable, pluginToolPrefix, teamToolPrefix } = config;
const serverName = "plugin:teams:teams";
const rewakeExitCode = 2;
const maxConnectAttempts = 100;
const maxToolListAttempts = 30;
const maxToolCallAttempts = 30;

let adoption; // the adoptionResponse of the running team
let socketPath;
let commandSource;
let turnId;
let turnToAbort;
let permissionMode;
let isConnected = false;
let hasTeamHooks = false;
const subagentIdByCallId = new Map();

// setAdoption also stores value in the environment, which outlives a reload of this module.
async function setAdoption($, value) {
  adoption = value;
  socketPath = value?.socketPath;
  commandSource = value && [executable, "hook", "mod", value.hookSocketPath];
  await $.env.set("TEAMS_ADOPTION", value && JSON.stringify({ ...value, notices: [] }));
}

// runHookProcess runs `teams hook ROLE` with event on its stdin.
async function runHookProcess($, role, event) {
  const argv = [executable, "hook", role, adoption.hookSocketPath];
  const child = $.process.spawn({ argv, input: JSON.stringify(event), env: { CLAUDE_PID: String(adoption.pid) } });
  const output = { stdout: "", stderr: "" };
  for (;;) {
    const { done, value } = await child.next();
    if (done) return { ...output, exitCode: value.code };
    output[value.stream] += value.text;
  }
}

function parseHookOutput(text) {
  const output = JSON.parse(text || "{}");
  return { ...output, specific: output.hookSpecificOutput ?? {} };
}

// forwardEvent sends event in the form of an mcpHookEvent, whose every field is a string.
async function forwardEvent($, event) {
  if (!isConnected) return parseHookOutput("");
  if (event.agent_id === undefined) permissionMode = event.permission_mode ?? permissionMode;
  const fields = Object.entries(event).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
  return parseHookOutput(await post($, "/hook", Object.fromEntries(fields)));
}

// forwardToolCall repeats a request that times out, which it does while the team is paused. Claude
// Code would run the call if this hook reached its own time limit.
async function forwardToolCall($, event) {
  for (let attempt = 1; attempt <= maxToolCallAttempts; attempt++) {
    try {
      return await forwardEvent($, event);
    } catch (error) {
      logError($, error);
    }
  }
  return { specific: { permissionDecision: "deny", permissionDecisionReason: "The team is paused or does not respond. End your turn." } };
}

function addContext(result, text) {
  return text ? { ...result, additionalContext: [...(result.additionalContext ?? []), text] } : result;
}

// connect sends SessionStart once the supervisor listens. It returns undefined if the team has ended.
async function connect($, source) {
  for (let attempt = 1; attempt <= maxConnectAttempts && (await $.fs.exists(adoption.runtimeDir)); attempt++) {
    const { transcriptPath } = await $.session.info();
    const identity = { session_id: await $.session.id(), transcript_path: transcriptPath, model: await $.session.model() };
    const { exitCode, stdout } = await runHookProcess($, "wait", { hook_event_name: "SessionStart", source, ...identity });
    if (exitCode === 0) {
      isConnected = true;
      receiveCommands($).catch((error) => logError($, error));
      return parseHookOutput(stdout);
    }
    await $.process.run(["sleep", String(attempt / 50)]); // $.clock.sleep would count toward the hook's time limit
  }
  return undefined;
}

// receiveDeliveries keeps a delivery hook running, across restarts of the supervisor, until the team ends.
async function receiveDeliveries($) {
  const { teamName } = adoption;
  do {
    let result;
    while ((result = await runHookProcess($, "delivery", {})).exitCode === rewakeExitCode) {
      const text = "From your team, and not from the user:\n" + result.stderr;
      $.prompt.submit({ text, wait: false }).catch((error) => logError($, error));
    }
    isConnected = false;
  } while (await connect($, "resume"));
  await setAdoption($, undefined);
  $.ui.log(`This session is no longer a member of team ${teamName}.`);
}

// waitForTeamTools waits for a server that an earlier team started, which adds its tools by a notification.
async function waitForTeamTools($) {
  for (let attempt = 1; attempt <= maxToolListAttempts; attempt++) {
    if ((await $.tool.list()).some((tool) => tool.name.startsWith(pluginToolPrefix))) return;
    await $.process.run(["sleep", String(attempt / 50)]);
  }
}

// startTeam returns the lead's instructions once every member is ready, and throws if the team does not start.
async function startTeam($, event) {
  const request = { goal: event.command_args.trim(), directory: event.cwd, permissionMode: event.permission_mode };
  const launcher = $.process.spawn({ argv: [executable, adoptCommand], input: JSON.stringify(request) });
  const output = { stdout: "", stderr: "" };
  let connection;
  let step;
  while (!(step = await launcher.next()).done) {
    output[step.value.stream] += step.value.text;
    if (connection === undefined && output.stdout.endsWith("\n")) {
      await setAdoption($, JSON.parse(output.stdout));
      connection = connect($, "startup");
    }
  }
  const hookOutput = await connection;
  if (step.value.code !== 0 || hookOutput === undefined) throw new Error(output.stderr.trim() || "the team ended while it was starting");
  const server = await $.mcp.connect("teams");
  if (server.isConnected) await waitForTeamTools($);
  else $.ui.log(`The team's tools are unavailable: ${server.message}`);
  // The hooks that are added next do not receive this prompt.
  await forwardEvent($, { ...event, hook_event_name: "UserPromptSubmit" });
  for (const notice of adoption.notices) $.ui.log(notice);
  receiveDeliveries($).catch((error) => logError($, error));
  return hookOutput.specific.additionalContext;
}

// checkToolCall combines the team's decision with userResult, that of the user's own hooks. The stricter one applies.
async function checkToolCall($, event, userResult) {
  if (!isConnected || userResult.deny !== undefined) return userResult;
  const { tool, tool_use_id, ...input } = event;
  const isTeamTool = tool.startsWith(pluginToolPrefix);
  const { specific } = await forwardToolCall($, {
    hook_event_name: "PreToolUse",
    tool_name: tool.replace(pluginToolPrefix, teamToolPrefix),
    tool_input: userResult.updatedInput ?? input,
    tool_use_id,
    agent_id: subagentIdByCallId.get(tool_use_id),
    cwd: await $.session.cwd(),
    permission_mode: permissionMode,
  });
  const reason = (specific.permissionDecisionReason ?? "").replaceAll(teamToolPrefix, pluginToolPrefix);
  const { allow, ask, ...otherFields } = userResult;
  if (specific.permissionDecision === "deny") return { deny: reason };
  if (ask !== undefined) return userResult;
  if (specific.permissionDecision === "ask") return { ...otherFields, ask: reason };
  return isTeamTool || specific.permissionDecision === "allow" ? { ...otherFields, allow: true } : userResult;
}

export function register(on) {
  // A session with no team runs none of these hooks.
  const addTeamHooks = () => {
    if (hasTeamHooks) return;
    hasTeamHooks = true;

    on("classic.SessionStart", async ($, event, next) => {
      const result = await next(event);
      if (!isConnected) return result;
      const { stdout } = await runHookProcess($, "wait", event);
      return addContext(result, parseHookOutput(stdout).specific.additionalContext);
    });

    on("classic.UserPromptSubmit", async ($, event, next) => {
      const output = await forwardEvent($, event);
      if (output.decision === "block") return { block: output.reason };
      return addContext(await next(event), output.specific.additionalContext);
    });

    on("classic.*", { hook_event_name: /^(Stop|StopFailure|PreCompact|PostCompact)$/ }, async ($, event, next) => {
      await forwardEvent($, event);
      return next(event);
    });

    // classic.PreToolUse does not name the subagent.
    on("tool.call", async ($, event, next) => {
      subagentIdByCallId.set(event.tool_use_id, event.agentId);
      try {
        return await next(event);
      } finally {
        subagentIdByCallId.delete(event.tool_use_id);
      }
    });

    on("classic.PreToolUse", async ($, event, next) => checkToolCall($, event, await next(event)));

    on("classic.PermissionRequest", async ($, event, next) => {
      const result = await next(event);
      if (!isConnected || result.decision !== undefined) return result;
      const { stdout } = await runHookProcess($, "wait", { ...event, tool_name: event.tool_name.replace(pluginToolPrefix, teamToolPrefix) });
      const { decision } = parseHookOutput(stdout).specific;
      return decision === undefined ? result : { ...result, decision };
    });

    on("turn.start", ($, event, next) => {
      if (event.agentId === undefined) turnId = event.turnId;
      return next(event);
    });

    on("tool.run", { tool: "Bash" }, abortAfterCommand);
    on("turn.complete", reportAbortedTurn);
    on("ui.render", { component: "UserMessage" }, renderDelivery);

    on("state.set", { plugin: "engine", key: "mode" }, async ($, event, next) => {
      permissionMode = event.value;
      if (isConnected) await post($, "/mode", event.value);
      return next(event);
    });
  };

  // /reload-plugins loads this module again. A session that the lead's shell starts inherits the variable.
  on("session.start", async ($, event, next) => {
    const stored = JSON.parse((await $.env.get("TEAMS_ADOPTION")) ?? "null");
    if (stored && String(stored.pid) === (await $.process.hookEnv()).CLAUDE_PID) {
      await setAdoption($, stored);
      addTeamHooks();
      await connect($, "resume");
      await $.mcp.connect("teams");
      receiveDeliveries($).catch((error) => logError($, error));
    }
    return next(event);
  });

  // The server does not start before the first team does.
  on("mcp.connect", { server: serverName }, ($, event, next) =>
    adoption ? next(event) : { value: { isConnected: false, reason: "disabled", message: "/teams:up starts it" } },
  );

  on("classic.UserPromptExpansion", { command_name: "teams:up" }, async ($, event, next) => {
    const result = await next(event);
    if (result.block !== undefined || isConnected) return result;
    permissionMode = event.permission_mode;
    try {
      const instructions = await startTeam($, event);
      addTeamHooks();
      return addContext(result, instructions);
    } catch (error) {
      isConnected = false;
      await setAdoption($, undefined);
      return { block: "No team was started. " + error.message };
    }
  });
}

