// Sends a sentence or a recording to the server, and shows the answer.
import { showCamera, showRecording, hidePlayer } from "./player.js";

const $ = (selector) => document.querySelector(selector);
const STAGES = { waiting: "Waiting for another recording…", listening: "Finding the speech…" };
let running = null; // the request whose answer will be shown

function showProgress(text, share) {
  $("#status").hidden = !text;
  $("#status span").textContent = text ?? "";
  if (share === undefined) $("#status progress").removeAttribute("value");
  else $("#status progress").value = share;
}

function showError(message) {
  showProgress(null);
  $("#error").textContent = message;
  $("#error").hidden = false;
}

function showResult({ html, csv }) {
  showProgress(null);
  $("#result").innerHTML = html; // the server has escaped every text in it
  URL.revokeObjectURL($("#csv").href);
  $("#csv").href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  $("#csv").hidden = $("#output").hidden = false;
}

function show(report) {
  if (report.error) showError(report.error);
  else if (report.html) showResult(report);
  else if (report.total) showProgress(`Utterance ${report.done} of ${report.total}`, report.done / report.total);
  else showProgress(STAGES[report.stage]);
}

function startAfresh() {
  running?.abort();
  hidePlayer();
  showProgress(null);
  $("#result").replaceChildren();
  $("#error").hidden = $("#csv").hidden = $("#output").hidden = true;
}

// The answer is lines of JSON, of which the last is the newest. Unlike fetch, this tells an upload's progress.
function send(route, body) {
  const request = (running = new XMLHttpRequest());
  request.open("POST", route);
  if ($("#token")) request.setRequestHeader("Authorization", `Bearer ${$("#token").value.replace(/[^!-~]/g, "")}`);
  request.upload.onprogress = ({ loaded, total }) => showProgress("Sending…", loaded / total);
  request.onprogress = () => {
    const line = request.responseText.split("\n").at(-2);
    if (line && request.status === 200) show(JSON.parse(line));
  };
  request.onload = () => {
    const isJson = request.getResponseHeader("Content-Type")?.includes("json");
    if (isJson) show(JSON.parse(request.responseText.trim().split("\n").at(-1)));
    else showError(`The server failed, with status ${request.status}.`);
  };
  request.onerror = () => showError("The connection to the server was lost.");
  request.send(body);
}

function scoreFile(file) {
  startAfresh();
  const limit = Number(document.body.dataset.maxUploadMb);
  if (file.size > limit * 1e6) return showError(`${file.name} is larger than the limit of ${limit} MB.`);
  const form = new FormData();
  form.append("file", file);
  showRecording(file);
  $("#output").hidden = false;
  send("show/recording", form);
}

function showRecordButtons(isRecording) {
  $("#stop").hidden = !isRecording;
  for (const id of ["#choose", "#microphone", "#camera"]) $(id).hidden = isRecording;
}

async function record(video) {
  startAfresh();
  if (!navigator.mediaDevices) return showError("A browser records only on localhost or over HTTPS.");
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: true, video });
  } catch (error) {
    return showError(`The browser cannot record: ${error.message}`);
  }
  const recorder = new MediaRecorder(stream);
  recorder.ondataavailable = ({ data }) => {
    for (const track of stream.getTracks()) track.stop();
    showRecordButtons(false);
    scoreFile(new File([data], "recording", { type: data.type }));
  };
  $("#stop").onclick = () => recorder.stop();
  recorder.start();
  showRecordButtons(true);
  showProgress("Recording…");
  if (video) showCamera(stream);
  $("#output").hidden = !video;
}

$("#sentence").onsubmit = (event) => {
  event.preventDefault();
  startAfresh();
  send("show/sentence", JSON.stringify({ inputs: $("#text").value }));
};
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  if (target.files.length) scoreFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
$("#microphone").onclick = () => record(false);
$("#camera").onclick = () => record(true);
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
