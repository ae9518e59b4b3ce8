import { csrfHeader } from "./common.js";

function indented(text) {
  // Numbers stay as they were sent, since JavaScript would round long ones.
  const exact = (_, value, { source } = {}) => (typeof value === "number" && source ? JSON.rawJSON(source) : value);
  try {
    return JSON.stringify(JSON.parse(text, exact), null, 2);
  } catch {
    return text;
  }
}

const exactReplies = (Original, { React }) => (props) => React.createElement(
  Original,
  /json/.test(props.contentType) ? { ...props, content: indented(props.content), contentType: "text/plain" } : props,
);

SwaggerUIBundle({
  url: document.querySelector("#document").href,
  dom_id: "#calls",
  tryItOutEnabled: true,
  defaultModelExpandDepth: 4,
  defaultModelsExpandDepth: -1,
  // The curl command that is shown must not hold the session's secret.
  showMutatedRequest: false,
  requestInterceptor: (request) => Object.assign(request, {
    headers: { ...request.headers, ...Object.fromEntries([csrfHeader()]) },
  }),
  plugins: [() => ({ wrapComponents: { responseBody: exactReplies } })],
});
