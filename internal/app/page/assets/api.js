// Asks the server.

export async function get(path, parameters = {}, signal = undefined) {
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// A browser opens six connections to a host. Long reads take turns on fewer, so that polls get through.
let free = 3;
const waiting = [];

export async function getInTurn(path, parameters) {
  if (free > 0) free--;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await get(path, parameters);
  } finally {
    if (waiting.length > 0) waiting.shift()();
    else free++;
  }
}
