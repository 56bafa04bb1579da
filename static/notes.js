// A note being typed outlives the page, until the server says that it has been stored.

const form = document.querySelector("form#note");

if (form) {
  const { text, nonce } = form.elements;
  const key = form.dataset.draft;
  const save = (sent) => sessionStorage.setItem(key, JSON.stringify({ text: text.value, sent }));

  form.addEventListener("input", () => save(null));
  form.addEventListener("submit", () => save(nonce.value));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  const draft = JSON.parse(sessionStorage.getItem(key));
  if (draft?.sent && draft.sent === new URLSearchParams(location.search).get("noted")) {
    sessionStorage.removeItem(key);
  } else if (draft && !text.value) {
    text.value = draft.text;
    // It may have arrived although the answer did not. Sending it again is then harmless.
    nonce.value = draft.sent ?? nonce.value;
  }
}
