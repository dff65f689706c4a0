// Starts Swagger UI for the API reference. Its validator is on another host, so it is off.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", validatorUrl: null });
