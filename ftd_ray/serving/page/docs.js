import { ask, authorization } from "./api.js";

const askForToken = async () => prompt("This server needs its access token.");

SwaggerUIBundle({
  dom_id: "#api",
  spec: await ask("openapi.json", { askForToken }),
  validatorUrl: null,
  requestInterceptor: (request) => ({ ...request, headers: { ...authorization(), ...request.headers } }),
});
