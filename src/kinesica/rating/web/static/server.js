// Calls to the study's server, and the banner that tells of trouble.
export function warn(message) {
  const banner = document.getElementById("trouble");
  banner.textContent = message;
  banner.hidden = !message;
}

function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  return fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

// Let the server work on the next duel while the rater watches this one. Nothing depends on it.
export function prepareNext() {
  post("prepare", {}).then((response) => response.text()).catch(() => {});
}

// Every call is safe to repeat, so it is repeated until the server is back. The reply says if it
// was `retried`: the server may then have acted on the first try.
export async function call(route, body) {
  for (let retried = false; ; retried = true) {
    let response, reply;
    try {
      response = await post(route, body);
      reply = await response.text();
    } catch {
      warn("The server is not answering. Earlier votes are safe, and this page keeps trying.");
      await new Promise((resume) => setTimeout(resume, 1000));
      continue;
    }
    if (response.ok) {
      warn("");
      return { ...JSON.parse(reply), retried };
    }
    const explained = response.headers.get("Content-Type") === "application/json";
    const message = explained ? JSON.parse(reply).error : `The server answered ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status });
  }
}
