// Written by `selfmodel install`, which will update it. It only passes OpenClaw's events to `selfmodel hook`.
import { execFile } from "node:child_process";

const [program, ...options] = LAUNCHER;
const TIME_LIMIT_MS = 30_000;
const runs = new Map(); // This holds the workspace and the last hook call of each run that is under way.
const elsewhere = new Set(); // The last command of these sessions ran in a sandbox or on a node.

export default {
  id: "selfmodel",
  register(api) {
    const callHook = (event) =>
      new Promise((resolve) => {
        const hook = execFile(program, [...options, "hook", "openclaw"], { timeout: TIME_LIMIT_MS }, (error, output) => {
          if (error) api.logger.warn(`selfmodel: ${error.message}`);
          resolve(error || !output ? undefined : output);
        });
        hook.stdin.on("error", () => {}).end(JSON.stringify(event));
      });

    // A run's events go one at a time, so that its commands keep their order and arrive before the end of the turn.
    const tell = (name, context, fields = {}) => {
      const run = runs.get(context.runId) ?? { cwd: context.workspaceDir, last: Promise.resolve() };
      const event = { hook_event_name: name, session_id: context.sessionId, turn_id: context.runId, cwd: run.cwd };
      runs.set(context.runId, run);
      return (run.last = run.last.then(() => callHook({ ...event, model: context.modelId, ...fields })));
    };

    api.on("before_prompt_build", async (_, context) => {
      const output = await tell("UserPromptSubmit", context);
      return output && { appendSystemContext: JSON.parse(output).hookSpecificOutput.additionalContext };
    });

    api.on("resolve_exec_env", ({ host }, { sessionId }) => {
      elsewhere[host === "gateway" ? "delete" : "add"](sessionId);
      return sessionId && { SELFMODEL_OPENCLAW_SESSION: sessionId };
    });

    api.on("after_tool_call", async ({ toolName, toolCallId, params, result }, context) => {
      if (toolName !== "exec" || elsewhere.has(context.sessionId)) return;
      const { exitCode, aggregated, timedOut, cwd } = result?.details ?? {};
      const command = { command: params.command, exit_code: timedOut ? null : exitCode, output: aggregated };
      await tell("PostToolUse", context, { tool_use_id: toolCallId ?? "", ...command, ...(cwd && { cwd }) });
    });

    api.on("agent_end", async (_, context) => {
      await tell("Stop", context);
      runs.delete(context.runId);
      elsewhere.delete(context.sessionId);
    });
  },
};
