// The functions that both mods use. The mod declares socketPath, commandSource, turnId and turnToAbort.

async function post($, path, body) {
  const response = await $.http.fetch("http://teams" + path, { method: "POST", socketPath, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(response.text);
  return JSON.parse(response.text);
}

function runCommand($, command) {
  switch (command.name) {
    case "clear":
      return $.command.run({ command: "clear" });
    case "abort":
      turnToAbort = turnId;
      return turnId === undefined ? undefined : $.turn.abort({ turnId });
    case "abortAfterTools":
      turnToAbort = turnId;
      return undefined;
    case "requireNoDraft":
      return requireNoDraft($);
    default:
      throw new Error("unknown command " + command.name);
  }
}

async function runAndReport($, command) {
  let error = "";
  try {
    await runCommand($, command);
  } catch (cause) {
    error = String(cause);
  }
  await post($, "/result", { id: command.id, error });
}

// A child process relays the commands, because a pending fetch would keep a headless session busy.
async function receiveCommands($) {
  let partialLine = "";
  for await (const { stream, text } of $.process.spawn({ argv: commandSource })) {
    if (stream !== "stdout") continue;
    const lines = (partialLine + text).split("\n");
    partialLine = lines.pop();
    for (const line of lines) runAndReport($, JSON.parse(line)).catch((error) => logError($, error));
  }
}

function logError($, error) {
  $.ui.log("teams: " + error, { to: "debug" });
}

async function requireNoDraft($) {
  const { text } = await $.prompt.read();
  if (text !== "") throw new Error("the prompt box has a draft");
}

// summarizeDelivery returns the first line of a delivery's main element, or undefined for any other text.
function summarizeDelivery(text) {
  const elements = [...text.matchAll(/^<teams-(message|task|brief)\b([^>\n]*)>\n\s*(.*)/gm)];
  const messages = elements.filter(([, name]) => name === "message");
  const main = elements.find(([, name]) => name === "task") ?? messages.at(-1) ?? elements[0];
  if (main === undefined) return undefined;
  const [, name, attributes, firstLine] = main;
  const label = name === "task" ? `Task #${attributes.match(/id="(\w+)"/)?.[1]}: ` : "";
  const otherCount = messages.length - (name === "message" ? 1 : 0);
  return label + firstLine + (otherCount > 0 ? ` (+${otherCount} more)` : "");
}

async function abortAfterCommand($, event, next) {
  const result = await next(event);
  if (turnToAbort !== undefined && turnToAbort === turnId) await $.turn.abort({ turnId });
  return result;
}

async function reportAbortedTurn($, event, next) {
  if (event.turnId === turnId) turnId = undefined;
  if (event.turnId === turnToAbort) {
    turnToAbort = undefined;
    await post($, "/aborted", {});
  }
  return next(event);
}

function renderDelivery($, event, next) {
  const text = event.props.isExpanded ? undefined : summarizeDelivery(event.props.text);
  return next(text === undefined ? event : { ...event, props: { ...event.props, text } });
}
