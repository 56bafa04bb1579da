const routes = document.getElementById("routes");

// Swagger UI has a dark theme, behind a class.
const dark = matchMedia("(prefers-color-scheme: dark)");
const follow = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", follow);
follow();

SwaggerUIBundle({
  domNode: routes,
  url: routes.dataset.document,
  deepLinking: true,
  validatorUrl: null, // the default is a service on the internet
  defaultModelsExpandDepth: 0,
});
