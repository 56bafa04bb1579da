document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const secret = document.getElementById("secret");
if (secret) {
  // Reloading must not post the form again, and so make a second token.
  history.replaceState(null, "", secret.closest("[data-address]").dataset.address);
  secret.focus();
  secret.select();
  const copy = document.getElementById("copy");
  copy.hidden = !navigator.clipboard;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(secret.value);
    copy.textContent = "Copied";
  });
}
