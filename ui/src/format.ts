// Figures as text. Rust's NaN and None both arrive as null, and read "unknown".

type Figure = number | null;

export const UNKNOWN = "unknown";

function formatter(options: Intl.NumberFormatOptions): (value: Figure) => string {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value === null ? UNKNOWN : format.format(value));
}

const decimals = (digits: number) => formatter({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const [oneDecimal, twoDecimals] = [decimals(1), decimals(2)];

export const count = decimals(0);
export const small = formatter({ maximumSignificantDigits: 2 });

/** Rounds down, so that only the whole reads 100%. */
export function percent(share: Figure): string {
  return share === null ? UNKNOWN : `${Math.floor(share * 100 + 1e-4)}%`;
}

/** A speed, with the decimals that suit `scale`, so that a deviation can match its mean. */
export function rate(value: Figure, scale: Figure = value): string {
  const size = scale ?? 0;
  return (size >= 1000 ? count : size >= 10 ? oneDecimal : twoDecimals)(value);
}

export function duration(seconds: Figure): string {
  if (seconds === null) return UNKNOWN;
  if (seconds >= 1) return `${twoDecimals(seconds)} s`;
  return `${(seconds < 0.01 ? oneDecimal : count)(seconds * 1000)} ms`;
}

export function bytes(size: Figure): string {
  if (size === null) return UNKNOWN;
  if (size > 0 && size < 2 ** 20) return `${count(Math.ceil(size / 2 ** 10))} KiB`;
  return size < 2 ** 30 ? `${count(size / 2 ** 20)} MiB` : `${oneDecimal(size / 2 ** 30)} GiB`;
}

/** The core's messages are written to follow "error: " in a terminal. */
export function sentence(message: string): string {
  const capitalised = message.replace(/^[a-z']+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return /[.!?]$/.test(capitalised) ? capitalised : `${capitalised}.`;
}

/** A forecast, so no finer than it deserves. */
export function roughly(seconds: Figure): string {
  if (seconds === null) return UNKNOWN;
  if (seconds < 55) return `${count(Math.max(seconds, 1))} s`;
  return seconds < 5400 ? `${count(seconds / 60)} min` : `${oneDecimal(seconds / 3600)} h`;
}

export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

export const counted = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const dates = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

/** An imported run's time may be any text. */
export function moment(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? UNKNOWN : dates.format(date);
}

/** One of the core's snake_case names. */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const yesOrNo = (fact: boolean | null) => (fact === null ? UNKNOWN : fact ? "Yes" : "No");

export const listed = (...parts: (string | null | undefined | false)[]) => parts.filter(Boolean).join(" · ");

/** The parts of `owner/repo:QUANT` or `local:name` that a reader needs. */
export function nameOf(model: string): { title: string; variant: string } {
  if (model.startsWith("local:")) return { title: model.slice("local:".length), variant: "" };
  const [repo = "", variant = ""] = model.slice(model.lastIndexOf("/") + 1).split(":");
  return { title: repo.replace(/-GGUF$/i, ""), variant };
}

export const shortName = (model: string) => listed(...Object.values(nameOf(model)));
