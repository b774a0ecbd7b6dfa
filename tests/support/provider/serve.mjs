// An OpenID Connect provider on loopback. Its argument is a JSON file, which tests/support/identity.py writes.

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const given = () => JSON.parse(readFileSync(process.argv[2]));
const { port, clients, keys, audience } = given();
const FORM = `<!doctype html><html lang="en"><title>Sign in</title>
  <form method="post"><label>Account <input name="account"></label><button>Sign in</button></form>`;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients,
  jwks: { keys },
  cookies: { keys: ["for tests"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name", "groups", "roles", "tenants"] },
  conformIdTokenClaims: false,
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...given().accounts[sub] }) }),
  extraTokenClaims: (_, token) => given().accounts[token.clientId],
  // The stock pages load a font from another site.
  renderError: (context, error) => void (context.body = error),
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }),
    },
  },
});

provider.use(async (context, next) => {
  console.log(context.method, context.path);
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") return void (context.body = FORM);
  const accountId = new URLSearchParams(await text(context.req)).get("account");
  const { params } = await provider.interactionDetails(context.req, context.res);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

provider.listen(port, "127.0.0.1");
