// Pins without a reload, which would lose the selection and anything typed.
const form = document.getElementById("pin");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const address = event.submitter.formAction;
  const options = { method: "POST", body: new FormData(form), redirect: "manual", headers: { Accept: "text/plain" } };
  const reply = await fetch(address, options).catch(() => null);
  if (reply?.ok) {
    form.innerHTML = await reply.text();
    form.querySelector("button").focus();
  } else {
    // Sent the plain way, it gets a page that says what is wrong.
    form.action = address;
    form.submit();
  }
});
