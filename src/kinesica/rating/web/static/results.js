// The results, written as text only: no name can become markup.
const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (points) => Math.round(points).toLocaleString("en", { signDisplay: "exceptZero" });
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function showResults({ votes, blind, learned, confidence, ranking, raters }) {
  fill("blind", blind, (part) => {
    part(".headline").textContent = `The tuned model won ${percent(blind.value)}`;
    for (const key of ["value", "low", "high"]) {
      part(".interval").style.setProperty(`--${key}`, percent(blind[key]));
    }
    const verdict = blind.low > 0.5 ? "Tuning helped."
      : blind.high < 0.5 ? "Tuning made it worse." : "That could be chance.";
    part(".note").textContent = `${counted(blind.votes, "duel")} on unused speech; 95% interval `
      + `${percent(blind.low)} to ${percent(blind.high)}. ${verdict}`;
  });
  fill("learned", learned, (part) => {
    const lines = learned.length ? learned : ["Nothing that you would notice yet"];
    part("ul").replaceChildren(...lines.map((line) => element("li", line)));
    part(".note").textContent = `From ${counted(votes, "vote")}. ${evidence(confidence)}`;
  });
  fill("ranking", ranking, (part) => part("tbody").replaceChildren(...ranking.map((model) =>
    row(model.name, signed(model.value), `${signed(model.low)} to ${signed(model.high)}`, model.votes))));
  fill("raters", raters.length > 1, (part) => part("tbody").replaceChildren(...raters.map((rater) =>
    row(
      rater.counted ? rater.name : `${rater.name} (not counted)`,
      rater.votes,
      rater.checks ? `${rater.checks_passed} of ${rater.checks}` : "–",
      rater.agreement === null ? "–" : percent(rater.agreement),
    ))));
}

function evidence(confidence) {
  if (confidence === null) return "";
  if (confidence > 0.9) return "They show a clear taste.";
  if (confidence > 0.3) return "A taste is emerging; more votes will make the change bolder.";
  return "They show no clear taste so far, so any change is kept small.";
}

function fill(id, present, write) {
  const section = document.getElementById(id);
  section.hidden = !present;
  if (present) write((selector) => section.querySelector(selector));
}

function row(...cells) {
  return element("tr", ...cells.map((cell) => element("td", cell)));
}

function element(tag, ...content) {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}
