// Four tickets on Vercel's AI SDK 6, traced by the OpenTelemetry SDK with nothing set in code.
import { logs } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { generateText, streamText } from "ai6";
import { MockLanguageModelV3 } from "ai6/test";

const sdk = new NodeSDK();
sdk.start();

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
const answer = async () => ({
  content: [{ type: "text", text: "Refunded." }],
  finishReason: { unified: "stop" },
  response: { id: "reply-1", modelId: "big-2026-01-02" },
  usage,
  warnings: [],
});
const crash = async () => {
  throw new TypeError("no order was found");
};
const stop = async () => AbortSignal.abort().throwIfAborted();

const call = (task, reply) => ({
  model: new MockLanguageModelV3({ modelId: "big", doGenerate: reply, doStream: reply }),
  prompt: "My secret order broke.",
  experimental_telemetry: { isEnabled: true, metadata: { domain: "refunds", sessionId: "talk", "selfmodel.task": task } },
  onError() {},
});

const { response } = await generateText(call("answered", answer));
await generateText(call("crashed", crash)).catch(() => {});
await generateText(call("stopped", stop)).catch(() => {});
await streamText(call("crashed in a stream", crash)).consumeStream();

logs.getLogger("judge").emit({
  eventName: "gen_ai.evaluation.result",
  attributes: { "gen_ai.evaluation.name": "settled", "gen_ai.evaluation.score.label": "pass", "gen_ai.response.id": response.id },
});
await sdk.shutdown();
