const element = (id) => document.getElementById(id);

function showStatus(message, isError = false) {
  element("status").textContent = message;
  element("status").classList.toggle("error", isError);
}

async function annotate(format, useResponse) {
  showStatus("Annotating…");
  try {
    const response = await fetch(`annotate?to=${format}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text: element("text").value }),
    });
    if (!response.ok) {
      throw new Error((await response.json()).detail);
    }
    await useResponse(response);
    showStatus("");
  } catch (error) {
    showStatus(`The text was not annotated: ${error.message}`, true);
  }
}

element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  element("result").replaceChildren();
  annotate("fragment", async (response) => {
    // The server has escaped the text.
    element("result").innerHTML = await response.text();
  });
});

element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    element("form").requestSubmit();
  }
});

element("download").addEventListener("click", () => {
  if (!element("form").reportValidity()) {
    return;
  }
  const option = element("format").selectedOptions[0];
  annotate(option.value, async (response) => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = option.dataset.file;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
});
