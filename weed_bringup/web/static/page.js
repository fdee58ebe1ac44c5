// What every page needs. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

/** Children are elements or strings. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** GETs, or POSTs the body as JSON. Resolves to the answer's JSON, and throws the server's own words. */
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body === undefined ? {} : post).catch(() => {
    throw new Error("No answer: check the link to the machine.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
