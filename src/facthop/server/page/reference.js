// The API's documentation, from its OpenAPI description.

import { request } from "./api.js";
import { h, quiet } from "./dom.js";

export async function api() {
  const { paths, components } = await (await request("openapi.json")).json();
  const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").pop()] : schema);

  function shape(given, indent = "") {
    const { anyOf, items, properties, required = [], type, contentMediaType, enum: choices } = resolved(given);
    if (anyOf) return anyOf.map((choice) => shape(choice, indent)).join(" | ");
    if (items) return `[${shape(items, indent)}]`;
    if (!properties) return contentMediaType ? "file" : (choices?.join(" | ") ?? type ?? "any");
    const lines = Object.entries(properties).map(([name, inner]) => {
      const note = inner.description ? `  // ${inner.description}` : "";
      return `${indent}  ${name}${required.includes(name) ? "" : "?"}: ${shape(inner, `${indent}  `)}${note}\n`;
    });
    return `{\n${lines.join("")}${indent}}`;
  }

  const block = (title, schema) => [quiet(title), h("pre", {}, shape(schema))];
  const bodies = (title, { content = {} } = {}) =>
    Object.entries(content).map(([kind, { schema }]) => block(`${title}, ${kind}`, schema));

  function route(path, method, { description, parameters = [], requestBody, responses }) {
    const properties = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
    const required = parameters.filter((each) => each.required).map(({ name }) => name);
    return h(
      "details",
      {},
      h("summary", {}, h("code", {}, `${method.toUpperCase()} ${path}`), ` ${description}`),
      parameters.length > 0 && block("Query", { properties, required }),
      [bodies("Request", requestBody), bodies("Reply", responses[200])],
    );
  }

  const routes = Object.entries(paths).map(([path, all]) => Object.entries(all).map((one) => route(path, ...one)));
  const about = quiet("For programs, the same is in ", h("a", { href: "openapi.json" }, "openapi.json"), ".");
  return [h("h1", {}, "HTTP API"), about, routes];
}
