// Sends a sentence or a recording to the server, and shows the answer.
import { hidePlayer, showRecording } from "./player.js";
import { onSingleClick, record } from "./recorder.js";

const $ = (selector) => document.querySelector(selector);
const STAGES = { waiting: "Waiting for another recording…", listening: "Finding the speech…" };
let running = null; // the request whose answer will be shown
let sendAgain = null; // repeats the request whose error is shown

function showProgress(text, share) {
  $("#status").hidden = !text;
  $("#status span").textContent = text ?? "";
  if (share === undefined) $("#status progress").removeAttribute("value");
  else $("#status progress").value = share;
}

function startAfresh() {
  running?.abort();
  sendAgain = null;
  hidePlayer();
  showProgress(null);
  $("#result").replaceChildren();
  $("#error").hidden = $("#again").hidden = $("#tables").hidden = $("#output").hidden = true;
}

function showError(message, retry = null) {
  startAfresh();
  sendAgain = retry;
  $("#error").textContent = message;
  $("#error").hidden = false;
  $("#again").hidden = !retry;
}

function askForToken(retry) {
  const cause = $("#token").value ? "The token is wrong. Correct it in" : "This server needs a token. Type it in";
  showError(`${cause} the Token box, and press Enter.`, retry);
  $("#token").focus();
  $("#token").select();
}

function showResult({ html, tables }) {
  showProgress(null);
  $("#result").innerHTML = html; // the server has escaped every text in it
  for (const link of $("#tables").children) {
    URL.revokeObjectURL(link.href);
    link.hidden = !tables[link.id];
    if (!link.hidden) link.href = URL.createObjectURL(new Blob([tables[link.id]], { type: "text/csv" }));
  }
  $("#tables").hidden = $("#output").hidden = false;
}

function show(report, retry) {
  if (report.error) showError(report.error, retry);
  else if (report.html) showResult(report);
  else if (report.total) showProgress(`Utterance ${report.done} of ${report.total}`, report.done / report.total);
  else showProgress(STAGES[report.stage]);
}

// The answer is lines of JSON, of which the last is the newest. Unlike fetch, this tells an upload's progress.
function send(route, body, retry) {
  const request = (running = new XMLHttpRequest());
  request.open("POST", route);
  if ($("#token")) request.setRequestHeader("Authorization", `Bearer ${$("#token").value.replace(/[^!-~]/g, "")}`);
  request.upload.onprogress = ({ loaded, total }) => showProgress("Sending…", loaded / total);
  request.onprogress = () => {
    const line = request.responseText.split("\n").at(-2);
    if (line && request.status === 200) show(JSON.parse(line), retry);
  };
  request.onload = () => {
    const isJson = request.getResponseHeader("Content-Type")?.includes("json");
    if (request.status === 401 && $("#token")) askForToken(retry);
    else if (isJson) show(JSON.parse(request.responseText.trim().split("\n").at(-1)), retry);
    else showError(`The server failed, with status ${request.status}.`, retry);
  };
  request.onerror = () => showError("The connection to the server was lost.", retry);
  request.send(body);
}

function scoreSentence(text) {
  startAfresh();
  $("#subject").textContent = `“${text}”`;
  send("show/sentence", JSON.stringify({ inputs: text }), () => scoreSentence(text));
}

function scoreFile(file) {
  const limit = Number(document.body.dataset.maxUploadMb);
  if (file.size > limit * 1e6) return showError(`${file.name} is larger than the limit of ${limit} MB.`);
  startAfresh();
  const form = new FormData();
  form.append("file", file);
  form.append("speakers", $("#speakers").value.trim());
  $("#subject").textContent = file.name;
  showRecording(file);
  $("#output").hidden = false;
  send("show/recording", form, () => scoreFile(file));
}

async function recordAndScore(withCamera) {
  startAfresh();
  try {
    const file = await record(withCamera);
    if (file) scoreFile(file);
  } catch (error) {
    showError(`The browser cannot record: ${error.message}.`);
  }
}

$("#access")?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (sendAgain) sendAgain();
  else if ($("#text").value) $("#sentence").requestSubmit();
  else $($("#sentence").hidden ? "#choose" : "#text").focus();
});
$("#sentence").onsubmit = (event) => {
  event.preventDefault();
  scoreSentence($("#text").value);
};
$("#file").onchange = ({ target }) => {
  if (target.files.length) scoreFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
onSingleClick("#again button", () => sendAgain());
onSingleClick("#choose", () => $("#file").click());
onSingleClick("#microphone", () => recordAndScore(false));
onSingleClick("#camera", () => recordAndScore(true));
document.ondragover = (event) => {
  event.preventDefault();
  $("#drop").classList.add("over");
};
document.ondragleave = () => $("#drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  $("#drop").classList.remove("over");
  const { files } = event.dataTransfer;
  if (files.length > 1) showError("Drop one recording at a time.");
  else if (files.length) scoreFile(files[0]);
};
