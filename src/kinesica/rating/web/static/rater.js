// Who is voting. The server knows a rater by an id that stays, and their name is only a label.
import { call, warn } from "./server.js";

const KEY = "kinesica-rater", REFUSED = [400, 413];
const field = document.getElementById("rater");
export let rater = null;

// Sign in as the rater whom the link names, or else as this tab's, this browser's or a new one.
export async function arrive() {
  const linked = new URLSearchParams(location.search).get("rater")?.trim();
  // A cookie, unlike local storage, outlives a change of port.
  const cookie = new URLSearchParams(document.cookie.replaceAll("; ", "&")).get(KEY);
  let refusal = null;
  for (const name of [linked, sessionStorage.getItem(KEY), cookie, newId()].filter(Boolean)) {
    try {
      const state = await signIn(name);
      const notice = refusal && `The name in this link cannot be used, so you vote as ${rater.name}. ${refusal.message}`;
      return { ...state, notice };
    } catch (error) {
      if (!REFUSED.includes(error.status)) throw error;
      if (name === linked) refusal = error;
    }
  }
}

// Hand this browser to the rater of that name, or to a new one.
export function switchTo(name = newId()) {
  history.replaceState(null, "", location.pathname);
  return signIn(name);
}

// Give the rater the name in the field. Returns the name if it is another rater's.
export async function rename() {
  const name = field.value.trim();
  try {
    if (!name) return;
    remember((await call("name", { rater: rater.id, name })).rater);
    history.replaceState(null, "", location.pathname); // the link may hold the former name
  } catch (error) {
    warn(error.message);
    if (error.status === 409) return name;
  } finally {
    field.value = rater.name;
  }
}

async function signIn(name) {
  const state = await call("next", { rater: name });
  remember(state.rater);
  return state;
}

// Only what the server has accepted is remembered.
function remember(accepted) {
  rater = accepted;
  field.value = rater.name;
  sessionStorage.setItem(KEY, rater.id);
  document.cookie = `${KEY}=${encodeURIComponent(rater.id)}; max-age=31536000; samesite=lax`;
}

function newId() {
  return `rater-${Math.random().toString(36).slice(2, 8)}`;
}
