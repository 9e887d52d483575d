"""A real OpenID Connect provider on loopback, which a test can make send a wrong ID token."""

import threading
import warnings
from operator import attrgetter

import flask
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

with warnings.catch_warnings(record=True):  # It uses parts of Authlib that are deprecated.
    import oidc_provider_mock

# It is written for an Authlib before 1.10, whose requests had these, and which asked it for a `get_jwt_config`.
for name in {"data", "redirect_uri", "scope"} - {*dir(FlaskOAuth2Request)}:
    setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")))
_grant = oidc_provider_mock._app.OpenIDCode
_grant.resolve_client_private_key = lambda self, client: self.get_jwt_config(None)["key"]
_grant.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"], "aud": [client.id]}

CLIENT, SECRET = "jobnet", "the-clients-own-secret"


class Provider:
    def __init__(self, users):
        """`users` has each one's claims, by their `sub`."""
        self.behave()
        self._challenges = set()
        claims = [oidc_provider_mock.User(sub=sub, claims=own) for sub, own in users.items()]
        app = oidc_provider_mock.app(require_nonce=True, user_claims=claims)
        app.before_request(self._check_the_client)
        app.after_request(self._alter)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://localhost:{self._server.server_port}"  # To a browser, another site than 127.0.0.1.
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def behave(self, key=None, **claims):
        """From now on, sign ID tokens with this key, and give them these claims. None leaves one out."""
        self._key, self._claims = key, claims

    def close(self):
        self._server.shutdown()

    def _check_the_client(self):
        """The library checks neither PKCE nor the secret of a client that did not register with it."""
        request = flask.request
        if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            login = request.authorization and (request.authorization.username, request.authorization.password)
            challenge = create_s256_code_challenge(request.form.get("code_verifier", ""))
            if login != (CLIENT, SECRET) or challenge not in self._challenges:
                return {"error": "invalid_client"}, 401
        return None

    def _alter(self, response):
        response.headers["Content-Security-Policy"] = "default-src 'none'"  # Its form names a stylesheet elsewhere.
        if flask.request.path == "/oauth2/token" and "id_token" in (answer := response.json):
            key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
            token = jwt.decode(answer["id_token"], key)
            claims = {name: value for name, value in (token.claims | self._claims).items() if value is not None}
            response.data = flask.json.dumps(answer | {"id_token": jwt.encode(token.header, claims, self._key or key)})
        return response
