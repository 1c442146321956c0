// Runs the recipes of docs/typescript.md on four tickets. It prints the instructions that the model got.
import { MockLanguageModelV4 } from "ai/test";
import { handle } from "./handle.ts";
import { reopened } from "./reopened.ts";

declare global {
  var model: MockLanguageModelV4;
  var askModel: (instructions: string, question: string) => Promise<string>;
  var isGood: (answer: string) => boolean;
}

const replies = ["Refunded.", "Sorry, I cannot help.", "", "Refunded."];
const instructions: string[] = [];

globalThis.isGood = (answer) => answer === "Refunded.";
globalThis.askModel = async (told) => {
  const reply = replies[instructions.push(told) - 1];
  if (!reply) throw new TypeError("no order was found");
  return reply;
};
globalThis.model = new MockLanguageModelV4({
  modelId: "scripted-1",
  doGenerate: async ({ prompt }) => ({
    content: [{ type: "text", text: await askModel(String(prompt[0].content), "") }],
    finishReason: { unified: "stop", raw: undefined },
    usage: {
      inputTokens: { total: 10, noCache: 10, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 2, text: 2, reasoning: 0 },
    },
    warnings: [],
  }),
});

for (const number of replies.keys()) await handle(`ticket-${number}`, "My order broke.").catch(() => "");
await reopened("ticket-0");
console.log(JSON.stringify(instructions));
