const element = (id) => document.getElementById(id);

// The text whose analysis is on the screen, and the request that is to replace it.
let shownText = null;
let latestRequest = new AbortController();

function showStatus(message, isError = false) {
  element("status").textContent = message;
  element("status").classList.toggle("error", isError);
}

async function request(text, format, signal) {
  let response, body;
  try {
    response = await fetch(`annotate?to=${format}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text }),
      signal,
    });
    body = await response.blob();
  } catch {
    throw new Error("the server does not answer. Is it still running?");
  }
  if (response.ok) {
    return body;
  }
  // A proxy's error is a page of HTML.
  const detail = await body.text().then((answer) => JSON.parse(answer).detail).catch(() => null);
  throw new Error(detail ?? `the server answered with the status ${response.status} ${response.statusText}`);
}

async function annotate() {
  const text = element("text").value;
  latestRequest.abort();
  latestRequest = new AbortController();
  const { signal } = latestRequest;
  if (!text.trim()) {
    showStatus("Type or paste some text first.", true);
    return;
  }
  showStatus("Annotating…");
  try {
    const fragment = await (await request(text, "fragment", signal)).text();
    signal.throwIfAborted();
    // The server has escaped the text.
    element("result").innerHTML = fragment;
    shownText = text;
    element("download").disabled = false;
    showStatus("");
  } catch (error) {
    if (!signal.aborted) {
      showStatus(`The text was not annotated: ${error.message}`, true);
    }
  }
}

async function download() {
  const option = element("format").selectedOptions[0];
  try {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await request(shownText, option.value));
    link.download = option.dataset.file;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    showStatus(`Nothing was downloaded: ${error.message}`, true);
  }
}

// The text survives a reload, and is forgotten when the tab closes.
function rememberText() {
  sessionStorage.setItem("text", element("text").value);
}

element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  annotate();
});
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    annotate();
  }
});
element("text").addEventListener("input", rememberText);
element("download").addEventListener("click", download);
for (const button of element("examples").querySelectorAll("button")) {
  button.addEventListener("click", () => {
    element("text").value = button.dataset.text;
    annotate();
    rememberText();
  });
}
element("text").value = sessionStorage.getItem("text") ?? "";
