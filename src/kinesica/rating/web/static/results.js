// The results, written as text only: no name can become markup.
const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (points) => Math.round(points).toLocaleString("en", { signDisplay: "exceptZero" });
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// The server sends only the parts that this rater may see by now.
export function showResults(results, rater) {
  const { votes, blind, learned, confidence, ranking, raters, shortfalls = [], earlier = [] } = results;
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
  fill("learned", confidence !== undefined, (part) => {
    const lines = !learned ? ["You will see that at the end, so that your blind test stays blind"]
      : learned.length ? learned : ["Nothing that you would notice yet"];
    part("ul").replaceChildren(...lines.map((line) => element("li", line)));
    part(".note").textContent = `From ${counted(votes, "vote")}. ${evidence(confidence)}`;
  });
  fill("ranking", ranking, (part) => part("tbody").replaceChildren(...ranking.map((model) =>
    row(model.name, signed(model.value), `${signed(model.low)} to ${signed(model.high)}`, model.votes))));
  fill("raters", raters, (part) => part("tbody").replaceChildren(...raters.map((each) =>
    row(
      each.name + (!each.counted ? " (not counted)" : each.attentive ? "" : " (counted for now)"),
      each.votes,
      each.checks ? `${each.checks_passed} of ${each.checks}` : "–",
      each.agreement === null ? "–" : percent(each.agreement),
    ))));
  const caveats = [...shortfalls, ...earlier.map((file) =>
    `The model from before a rater was left out is in the study's folder, as ${file}.`)];
  fill("caveats", caveats.length, (part) =>
    part("ul").replaceChildren(...caveats.map((line) => element("li", line))));
  const download = document.getElementById("download");
  download.hidden = !raters;
  download.href = `votes.csv?${new URLSearchParams({ rater: rater.id })}`;
  showSaved({});
}

export function showSaved({ path, command }) {
  const code = document.getElementById("command");
  document.getElementById("saved").textContent = !path ? ""
    : `Saved as ${path}${command ? ". Watch it with this command, or name other speech as the input:" : ""}`;
  code.textContent = command;
  code.hidden = !command;
  if (path) code.parentElement.scrollIntoView({ block: "nearest" });
}

// What a rater who has failed too many checks is told.
export function standing({ checks, checks_passed, counted: counts }) {
  return `You missed ${checks - checks_passed} of ${checks} attention checks. ` + (counts
    ? "Your votes count for now, but will be left out once other raters have given enough."
    : "Your votes are kept on record, but do not count.");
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
