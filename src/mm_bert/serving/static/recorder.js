// Records from the microphone or the camera. Its part of the page shows for exactly as long as a device is in use.
const $ = (selector) => document.querySelector(selector);
let isInUse = false;

// The buttons change places, so the second click of a double click would land on another one.
export function onSingleClick(selector, action) {
  $(selector).onclick = ({ detail }) => {
    if (detail < 2) action();
  };
}

// Gives the recording as a file, or null if it was discarded or another one is under way.
export async function record(withCamera) {
  if (!navigator.mediaDevices) throw new Error("this needs localhost or HTTPS");
  if (isInUse) return null;
  isInUse = true; // at once, since the browser may take long to ask for permission
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: true, video: withCamera });
    showRecorder(stream, withCamera);
    const data = await recordUntilStopped(stream);
    const name = `${withCamera ? "Camera" : "Microphone"} recording of ${new Date().toLocaleTimeString()}`;
    return data && new File([data], name, { type: data.type });
  } finally {
    for (const track of stream?.getTracks() ?? []) track.stop();
    showRecorder(null, false);
    isInUse = false;
  }
}

function showRecorder(stream, withCamera) {
  $("#recorder").hidden = !stream;
  $("#sources").hidden = Boolean(stream);
  $("#recording").textContent = `● Recording from the ${withCamera ? "camera and the " : ""}microphone`;
  Object.assign($("#preview"), { srcObject: withCamera ? stream : null, hidden: !withCamera });
}

function recordUntilStopped(stream) {
  return new Promise((resolve, reject) => {
    const recorder = new MediaRecorder(stream);
    recorder.ondataavailable = ({ data }) => resolve(data);
    recorder.onerror = ({ error }) => reject(error);
    onSingleClick("#stop", () => recorder.stop());
    onSingleClick("#discard", () => resolve(null));
    recorder.start();
  });
}
