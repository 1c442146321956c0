"""Single sign-on by OpenID Connect. docs/production.md has the rules."""
