"""A dashboard client with cookies and no browser."""

import re


class DashboardClient:
    def __init__(self, app):
        self.app, self.http = app, app.test_client()

    def sign_in(self, link):
        assert self.http.get(link).status_code == 303
        return self

    def get(self, path, **query):
        return self.http.get(path, query_string=query or None)

    def post(self, path, **form):
        """Post `form` to `path` with the session's CSRF token."""
        token = re.search(r'name="csrf_token" value="([^"]+)"', self.get("/no-such-page").text)[1]
        return self.http.post(path, data=form | {"csrf_token": token})
