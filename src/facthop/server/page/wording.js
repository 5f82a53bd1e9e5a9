// The page's words for what the server says in the terms of the command or of the reasoning loop.

export const counted = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const listed = (names, most = 3) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

const REMEDIES = [
  [/ Add --new if it is a new subject\./, ""],
  [/name its documents with --document/, "choose its documents"],
  [/use `facthop import`/, "add that file alone to import it"],
  [/, give --format, or use `facthop add` for an ordinary table/, ", or choose “Add files” for an ordinary table"],
  [/to remove them, add --force/, "or remove them under Documents"],
  [/ Write it in quotation marks(; `facthop retract` takes a fact away)?\./, " Write some words."],
  [/; pass it over with --exclude or, to read its text, [^]*/, ", and this server has no OCR to read text in pictures"],
  [/; (to read it, )?install the ocr extra[^]*/, "; this server has no OCR to read it"],
  [/(;|,? or|, or) (pass it over with|give|use) (--exclude|--format|`facthop \w+`)/, ""],
  [/^Could not download [^]*/, "A model could not be downloaded. Check the connection and the free disk space."],
];
const ADVICE = /`(facthop|pip) |\s--[a-z]{2}/;

// A message without its advice for the command line.
export function plain(message) {
  const reworded = REMEDIES.reduce((text, [pattern, remedy]) => text.replace(pattern, remedy), message);
  const [cause, ...rest] = reworded.split(/(?<=[.;?]) /);
  return [cause, ...rest.filter((clause) => !ADVICE.test(clause))].join(" ").replace(/;$/, ".");
}

const CALCULATIONS = {
  __proto__: null,
  sum: "Adding up",
  product: "Multiplying",
  ratio: "Dividing",
  average: "Averaging",
  count: "Counting",
  gap: "Taking the difference between",
  days: "Counting the days between",
  after: "Working out a date from",
  before: "Working out a date from",
  both: "Putting together",
  which: "Choosing from",
};
const and = new Intl.ListFormat("en");
const calculation = (operation, values) =>
  `${CALCULATIONS[operation] ?? "Comparing"} ${and.format(values.map((value) => `“${value}”`))}`;

export function actionWords({ tool, query, entity, relation, question, operation, values, document }) {
  if (tool === "search") return `Searching for “${query}”`;
  if (tool === "lookup") return question || `Reading about ${entity}: ${relation}`;
  if (tool === "browse") return document ? "Reading through" : "Reading the main documents";
  if (tool === "compute") return calculation(operation, values);
  return { open: "Reading a whole section", query: "Checking the tables and facts" }[tool];
}

export function noteWords(note) {
  const [, verb, operation, values, rest] = note?.match(/^(Computed|Cannot decide) (\w+)\((.*)\)([.:].*)$/s) ?? [];
  if (!verb) return /\b(lookups|program|graph|rounds)\b/.test(note) && !note.startsWith("Not found") ? null : note;
  const words = calculation(operation, values.split("; "));
  return verb === "Computed"
    ? `Found by ${words[0].toLowerCase()}${words.slice(1)}.`
    : `${words} settles nothing${rest}`;
}
