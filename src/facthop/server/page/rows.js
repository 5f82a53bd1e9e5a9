// A fact or a document as a row that opens its source.

import { button } from "./dom.js";
import { item } from "./lists.js";
import { placeOf, statement } from "./quotes.js";
import { openSource } from "./source.js";

export const openFact = (fact) => openSource(fact, fact.sources);

export function sourceLink(fact) {
  const others = fact.sources.length > 1 ? ` and ${fact.sources.length - 1} more` : "";
  return button(placeOf(fact, fact.sources[0]) + others, () => openFact(fact), "link", `fact ${fact.id}`);
}

export const factItem = (fact) => item(statement(fact), sourceLink(fact));

export const documentLink = (name, label = name) =>
  button(label, () => openSource(null, [{ document: name }]), "link", `open ${name}`);
