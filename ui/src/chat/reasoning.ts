/** Parts a reply into the reasoning that it starts with, which the core always marks alike, and its answer. */
export function splitReasoning(reply: string): { reasoning: string; answer: string } {
  const [, reasoning = "", answer = reply] = /^\s*<think>(.*?)(?:<\/think>|$)(.*)/s.exec(reply) ?? [];
  return { reasoning: reasoning.trim(), answer: answer.trimStart() };
}
