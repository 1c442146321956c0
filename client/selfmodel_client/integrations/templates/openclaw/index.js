// Written by `selfmodel install`, which will update it. It only passes OpenClaw's events to `selfmodel hook`.
import { execFile } from "node:child_process";
import { peekSystemEventEntries } from "openclaw/plugin-sdk/system-event-runtime";

const [program, ...options] = LAUNCHER;
const TIME_LIMIT_MS = 30_000;
const elsewhere = new Set(); // These sessions have run a command in a sandbox or on a node during this turn.

export default {
  id: "selfmodel",
  register(api) {
    const tell = (name, context, fields = {}) =>
      new Promise((resolve) => {
        const hook = execFile(program, [...options, "hook", "openclaw"], { timeout: TIME_LIMIT_MS }, (error, output) => {
          if (error) api.logger.warn(`selfmodel: ${error.message}`);
          resolve(error || !output ? undefined : output);
        });
        const event = { hook_event_name: name, session_id: context.sessionId, cwd: context.workspaceDir, ...fields };
        hook.stdin.on("error", () => {}).end(JSON.stringify(event));
      });

    api.on("before_prompt_build", async (_, context) => {
      const output = await tell("UserPromptSubmit", context);
      return output && { appendSystemContext: JSON.parse(output).hookSpecificOutput.additionalContext };
    });

    api.on("resolve_exec_env", ({ host }, { sessionId }) => {
      if (host !== "gateway") elsewhere.add(sessionId);
      return sessionId && { SELFMODEL_OPENCLAW_SESSION: sessionId };
    });

    api.on("agent_end", async (_, context) => {
      // The end of a background command reaches the transcript only if the model asks for it.
      const notices = context.sessionKey ? peekSystemEventEntries(context.sessionKey).map(({ text }) => text) : [];
      await tell("Stop", context, { notices, ran_elsewhere: elsewhere.delete(context.sessionId) });
    });
  },
};
