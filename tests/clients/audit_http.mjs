// Usage: node audit_http.mjs URL
// Prints the results of the GraphQL over HTTP audit as JSON.
import { auditServer } from "graphql-http";

const results = await auditServer({ url: process.argv[2] });
console.log(JSON.stringify(results.map(({ name, status, reason }) => ({ name, status, reason }))));
