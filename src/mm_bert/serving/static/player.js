// The player, and the timeline and transcript that follow it.
const player = document.querySelector("#player");
const unplayable = document.querySelector("#unplayable");
const result = document.querySelector("#result");
let stopAt = Infinity; // the end of the utterance that was clicked

const spanOf = ({ dataset }) => [Number(dataset.start), Number(dataset.end)];

export function hidePlayer() {
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load(); // without this, it plays on
  player.hidden = unplayable.hidden = true;
}

export function showRecording(file) {
  player.src = URL.createObjectURL(file);
  player.hidden = false;
}

player.onloadedmetadata = () => player.classList.toggle("sound", !player.videoWidth);
player.onerror = () => {
  player.hidden = true;
  unplayable.hidden = false;
};
player.onpause = () => (stopAt = Infinity);
player.ontimeupdate = () => {
  const now = player.currentTime;
  if (now >= stopAt) player.pause();
  for (const utterance of result.querySelectorAll("button")) {
    const [start, end] = spanOf(utterance);
    utterance.classList.toggle("playing", start <= now && now < end);
  }
  for (const chart of result.querySelectorAll(".chart")) {
    const [start, end] = spanOf(chart);
    const playhead = chart.querySelector(".playhead");
    for (const side of ["x1", "x2"]) playhead.setAttribute(side, `${(100 * (now - start)) / (end - start)}%`);
    playhead.setAttribute("visibility", "visible");
  }
};

result.onclick = ({ target }) => {
  const utterance = target.closest("button, rect");
  if (!utterance || player.hidden) return;
  [player.currentTime, stopAt] = spanOf(utterance);
  player.play().catch(() => {}); // a pause may come before it starts
};
